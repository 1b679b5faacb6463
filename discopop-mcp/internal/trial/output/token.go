package output

import (
	"bytes"
	"regexp"
)

type tokenKind uint8

const (
	word     tokenKind = iota // letters, or a mix such as a hash
	mark                      // one other byte
	integer                   // with or without a sign
	float                     // with a point or an exponent
	duration                  // 0:01.25, 00:00:02 or 0m1.250s
)

// token is a span of a line. Blanks belong to no token.
type token struct {
	kind       tokenKind
	start, end int
}

func (t token) text(line []byte) []byte { return line[t.start:t.end] }
func (t token) isNumber() bool          { return t.kind >= integer }

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func isAlnum(c byte) bool  { return isDigit(c) || isLetter(c) }

// at is line[i], or 0 outside the line.
func at(line []byte, i int) byte {
	if i < 0 || i >= len(line) {
		return 0
	}
	return line[i]
}

func skipWhile(line []byte, i int, is func(byte) bool) int {
	for i < len(line) && is(line[i]) {
		i++
	}
	return i
}

// tokenize appends the tokens of a line to tokens.
func tokenize(tokens []token, line []byte) []token {
	for i := skipWhile(line, 0, isBlank); i < len(line); {
		t := token{mark, i, i + 1}
		switch c := line[i]; {
		case isDigit(c), (c == '-' || c == '+') && isDigit(at(line, i+1)) && !isAlnum(at(line, i-1)):
			t = scanNumber(line, i)
		case isLetter(c), c == '-' && (bytes.HasPrefix(line[i+1:], []byte("nan")) || bytes.HasPrefix(line[i+1:], []byte("inf"))):
			t = token{word, i, skipWhile(line, i+1, isAlnum)}
			if name := bytes.TrimPrefix(t.text(line), []byte("-")); string(name) == "nan" || string(name) == "inf" {
				t.kind = float
			}
		case c == 0x1b && at(line, i+1) == '[': // a colour code must not stick to the next word
			t.end = min(len(line), 1+skipWhile(line, i+2, func(c byte) bool { return isDigit(c) || c == ';' }))
		}
		tokens = append(tokens, t)
		i = skipWhile(line, t.end, isBlank)
	}
	return tokens
}

var (
	durationPattern = regexp.MustCompile(`^(?:\d+m\d+\.\d+s|\d+:\d\d(?::\d\d)?(?:\.\d+|\b))`)
	hexFloatPattern = regexp.MustCompile(`^0[xX][0-9a-fA-F]+(?:\.[0-9a-fA-F]*)?[pP][+-]\d+`)
	groupedPattern  = regexp.MustCompile(`^\d{1,3}(?:,\d{3})+(?:\.\d+)?(?:\s|$|[A-Za-zµ])`)
)

func scanNumber(line []byte, start int) token {
	first := start
	if !isDigit(line[start]) {
		first++
	}
	end := skipWhile(line, first, isDigit)
	switch c := at(line, end); {
	case (c == ':' || c == 'm') && first == start && isDigit(at(line, end+1)):
		if n := len(durationPattern.Find(line[first:])); n > 0 {
			return token{duration, start, first + n}
		}
	case c|0x20 == 'x':
		if n := len(hexFloatPattern.Find(line[first:])); n > 0 {
			return token{float, start, first + n}
		}
	case c == ',' && (isBlank(at(line, start-1)) || at(line, start-1) == '=') && isDigit(at(line, end+3)):
		// "1,024 ms" is one number, but a row of comma-separated values is not.
		if m := groupedPattern.Find(line[first:]); m != nil {
			end = first + bytes.LastIndexByte(m, ',') + len(",000")
		}
	}
	kind := integer
	if at(line, end) == '.' && isDigit(at(line, end+1)) {
		kind, end = float, skipWhile(line, end+1, isDigit)
		if at(line, end) == '.' && isDigit(at(line, end+1)) { // a version or an address
			return token{word, start, skipWhile(line, end, func(c byte) bool { return isDigit(c) || c == '.' })}
		}
	}
	// C always prints an exponent's sign; without it, 12e45 is part of a hash.
	if sign := at(line, end+1); at(line, end)|0x20 == 'e' && (sign == '+' || sign == '-') && isDigit(at(line, end+2)) {
		kind, end = float, skipWhile(line, end+2, isDigit)
	}
	if unitEnd := skipWhile(line, end, isLetter); kind == integer && unitEnd > end {
		if isDigit(at(line, unitEnd)) || isHash(line[first:unitEnd]) {
			return token{word, start, skipWhile(line, unitEnd, isAlnum)}
		}
	}
	return token{kind, start, end}
}

// isHash tells 7042ab and 0xff from 7042ms.
func isHash(text []byte) bool {
	return len(text) > 2 && (text[1]|0x20 == 'x' && text[0] == '0' ||
		len(text) >= 6 && len(bytes.Trim(text, "0123456789abcdef")) == 0)
}
