package backend

// Project is a backend that compiles the files under the operator's project roots.
type Project interface {
	// Units lists the ways to compile the file at path, the likeliest first. For a
	// header they are the units that include it, unless through names one.
	// function, which may be empty, is a name that the unit should use.
	Units(path, through, function string) ([]Unit, error)
}

// Unit is a translation unit of a project, and the file in it that the caller asks about.
type Unit struct {
	// Path is that file, with no link in it. It counts as the main source.
	Path string
	// File is what gets compiled. Like the paths in Flags, it may be relative to Directory.
	File, Directory string
	// Language is what -x calls it.
	Language string
	// Flags are the database's, without those that run or write anything.
	Flags []string
	// Revision, if set, is the git revision that the project's files are taken from.
	Revision string `json:",omitempty"`
	// Replacement, if set, stands in for the text of Path.
	Replacement string `json:",omitempty"`

	// Compiler is the command that the database names, and CompilerID the installed compiler that stands for it.
	Compiler   string
	CompilerID string `json:"-"`
	// PathName, FileName and DatabaseName are how answers name Path, File and compile_commands.json.
	PathName, FileName, DatabaseName string `json:"-"`
	// Guessed marks a unit that was not seen to include Path.
	Guessed  bool      `json:"-"`
	Warnings []Warning `json:"-"`
}

// Alone reports whether Path is compiled itself, and not through a file that includes it.
func (u *Unit) Alone() bool { return u.FileName == u.PathName }
