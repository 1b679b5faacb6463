// Command ce-analyzer-mcp is an MCP server that shows what C++ compilers make of
// your code, through Compiler Explorer or this machine's own compilers.
package main

import "github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/cli"

func main() { cli.Main() }
