// Command discopop-mcp is an MCP server that parallelizes C and C++ programs
// with DiscoPoP, and keeps only what is right and measurably faster.
package main

import "github.com/cppmcp/cpp-mcp/discopop-mcp/internal/cli"

func main() { cli.Main() }
