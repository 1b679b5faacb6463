module github.com/cppmcp/cpp-mcp/pkg

go 1.26.0

require (
	github.com/google/go-cmp v0.7.0 // indirect
	github.com/mark3labs/mcp-go v1.6.0 // indirect
	github.com/urfave/cli/v3 v3.14.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
)
