package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/cppmcp/cpp-mcp/pkg/mcptest"
)

func TestTheReleasedSurfaceStays(t *testing.T) {
	if err := mcptest.CheckRelease("testdata/release", func(args ...string) *exec.Cmd { return program(t, nil, args...) }); err != nil {
		t.Error(err)
	}
}

func TestTheManualsCommands(t *testing.T) {
	if err := mcptest.CheckCommands(os.DirFS(".."), "ce-analyzer-mcp", func(args ...string) *exec.Cmd { return program(t, nil, args...) }); err != nil {
		t.Error(err)
	}
}
