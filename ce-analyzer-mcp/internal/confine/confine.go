// Package confine runs a program so that it reads only a toolchain, its data and
// one work directory, writes only there, executes only the toolchain, and has no network.
//
// Three mechanisms of Linux do it. Landlock bounds files and a seccomp filter
// forbids sockets; both are required. Where the system allows user namespaces,
// the program also gets a root directory that holds nothing else, so that other
// files do not even seem to exist, and its data and work directory are mounted noexec.
//
// A process can only confine itself, so this binary is started again as a
// helper, which does that and then becomes the program. Importing the package is enough.
package confine

// Policy says what a program may touch. Paths are absolute, and those that do not exist are skipped.
type Policy struct {
	// Read holds files and directory trees.
	Read []string
	// Data holds trees that may be read too, but never mapped as code. They have no link in them.
	Data []string
	// Execute holds the only files that may be started, the program and its dynamic loader among them.
	Execute []string
	// Work is the one directory tree that may be written.
	Work string
	// Spare is an empty directory outside Work, on which the new root is built.
	Spare string
	// Stdin, if set, is the file that the program reads as its standard input.
	Stdin string
	// MaxFileBytes bounds each file that is written.
	MaxFileBytes uint64
}

// Sandbox starts confined programs.
type Sandbox struct {
	// Hides says that files outside a Policy look absent. Otherwise they only cannot be read.
	Hides bool
}
