package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/url"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/fault"
)

// Opcode fetches one instruction's documentation.
func (c *Client) Opcode(ctx context.Context, instructionSet, opcode string) (backend.OpcodeDoc, error) {
	var doc backend.OpcodeDoc
	x := &exchange{via: c.reads, endpoint: "api/asm/" + url.PathEscape(instructionSet) + "/" + url.PathEscape(opcode)}
	body, err := c.do(ctx, x)
	switch {
	case errors.Is(err, errNotFound) && bytes.Contains(body, []byte("No documentation for")):
		return doc, fault.Newf("documentation for instruction set %q was not found", instructionSet).
			Next("Use an ID such as amd64 (x86 and x86-64), aarch64, arm32, riscv64, powerpc, avr, ptx or llvm.")
	case errors.Is(err, errNotFound):
		return doc, fault.Newf("opcode %q was not found in the documentation of %q", opcode, instructionSet).
			Next("Pass the mnemonic alone, exactly as the assembly spells it.")
	case err != nil:
		return doc, err
	case json.Unmarshal(body, &doc) != nil || doc.Tooltip+doc.HTML == "":
		return doc, x.incompatible("its response is not opcode documentation")
	case backend.WebURL(doc.URL) == "":
		return doc, x.incompatible("the documentation's source is not an HTTP(S) URL")
	}
	return doc, nil
}
