package tools

import (
	"context"
	"strings"

	"github.com/microcosm-cc/bluemonday"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/backend"
	"github.com/cppmcp/cpp-mcp/pkg/sanitize"
)

const (
	maxTooltipBytes = 8 << 10
	maxHTMLBytes    = 20 << 10 // With the tooltip, it fits a default answer.
)

var opcodeTool = readOnly("get_opcode_documentation", `Look up what an instruction does: {"instruction_set":"amd64","opcode":"vfmadd231ps"}.`)

type opcodeInput struct {
	InstructionSet string `json:"instruction_set" desc:"Such as amd64, aarch64, arm32 or riscv64."`
	Opcode         string `json:"opcode" desc:"The exact mnemonic."`
}

type opcodeOutput struct {
	opcodeInput
	SourceURL        string `json:"source_url"`
	TooltipTruncated bool   `json:"tooltip_truncated"`
	HTMLTruncated    bool   `json:"html_truncated"`
	notices
	Tooltip string `json:"tooltip"`
	HTML    string `json:"html"`
}

func (s *service) opcodeDocumentation(ctx context.Context, in opcodeInput) (out opcodeOutput, err error) {
	site, err := s.site("opcode documentation needs")
	if err != nil {
		return out, err
	}
	const rule = "must have 1 to 64 letters, digits or ._+-, starting with a letter or digit"
	var check checker
	check.require(backend.IsOpcodeID(in.InstructionSet), "instruction_set", rule)
	check.require(backend.IsOpcodeID(in.Opcode), "opcode", rule)
	if err := check.err(); err != nil {
		return out, err
	}
	doc, err := site.Opcode(ctx, in.InstructionSet, in.Opcode)
	if err != nil {
		return out, err
	}
	out.opcodeInput, out.SourceURL = in, doc.URL
	if out.Tooltip, out.TooltipTruncated = sanitize.Truncate(sanitize.Text(doc.Tooltip), maxTooltipBytes); out.TooltipTruncated {
		out.warn(warning("opcode_tooltip_truncated", "The tooltip was cut to 8 KiB. source_url has the whole text."))
	}
	if out.HTML, out.HTMLTruncated = cleanHTML(doc.HTML); out.HTMLTruncated {
		out.warn(warning("opcode_html_truncated", "The HTML was cut to 20 KiB. source_url has the whole text."))
	}
	return out, nil
}

// cleanHTML keeps text, its structure and links to the web.
func cleanHTML(html string) (clean string, cut bool) {
	policy := bluemonday.NewPolicy()
	policy.AllowElements("p", "br", "b", "i", "em", "strong", "code", "pre", "sub", "sup", "ul", "ol", "li", "dl", "dt", "dd",
		"h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "table", "thead", "tbody", "tr", "th", "td")
	policy.AllowAttrs("href").OnElements("a")
	policy.AllowURLSchemes("http", "https")
	// The policy decodes character references, which can yield control characters anew.
	// Removing whole escape sequences at that point could take a part of a tag with them.
	clean = without(policy.Sanitize(sanitize.Text(html)), sanitize.Unsafe)
	if clean, cut = sanitize.Truncate(clean, maxHTMLBytes); cut {
		if open := strings.LastIndexByte(clean, '<'); open > strings.LastIndexByte(clean, '>') {
			clean = clean[:open] + sanitize.Marker
		}
	}
	return clean, cut
}
