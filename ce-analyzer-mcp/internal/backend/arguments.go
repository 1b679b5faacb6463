package backend

import "al.essio.dev/pkg/shellescape"

// JoinArguments writes tokens as the one string that Compiler Explorer splits
// again. Its splitter reads POSIX single quotes, though no shell is involved.
func JoinArguments(tokens []string) string { return shellescape.QuoteCommand(tokens) }
