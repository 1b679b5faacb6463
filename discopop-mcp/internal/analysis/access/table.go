package access

import "strings"

// A libraryKind tells what a function of the C or C++ library does.
type libraryKind int

const (
	unlisted    libraryKind = iota
	pure                    // computes a number from numbers
	harmless                // reads its arguments
	allocates               // returns new memory
	terminates              // ends the program
	prints                  // writes to a stream
	scans                   // reads from a stream
	files                   // opens, closes, moves in or asks about a file
	stateful                // keeps state between calls
	fillsFirst              // overwrites what its first argument points to
	fillsLast               // overwrites what its last pointer points to
	changesAll              // reads and writes what its arguments refer to
	forwards                // returns its argument
	synchronize             // is made for use by several threads
)

var libraryKinds = func() map[string]libraryKind {
	const math = `sqrt cbrt pow exp exp2 expm1 log log2 log10 log1p logb sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh
		atanh hypot fabs floor ceil round lround llround rint lrint nearbyint trunc fmod remainder fmin fmax fdim fma copysign erf erfc
		tgamma lgamma ldexp scalbn nextafter cabs cexp csqrt creal cimag conj carg cpow clog huge_val inf nan`
	kinds := map[string]libraryKind{}
	for name := range strings.FieldsSeq(math) {
		kinds[name], kinds[name+"f"], kinds[name+"l"] = pure, pure, pure
	}
	for kind, names := range map[libraryKind]string{
		pure: `abs labs llabs min max isnan isinf isinf_sign isfinite signbit expect
			popcount popcountl popcountll clz clzl clzll ctz ctzl ctzll parity bswap32 bswap64 rotl rotr`,
		harmless: `div clamp minmax lerp midpoint gcd lcm norm real imag arg polar prefetch assume bit_cast
			strlen strnlen strcmp strncmp strcasecmp strchr strrchr strstr memcmp memchr atoi atol atof strtol strtoul strtod stoi stol stod
			isalpha isdigit isalnum isspace isupper islower ispunct isprint tolower toupper __ctype_b_loc __errno_location
			accumulate reduce inner_product transform_reduce count count_if find find_if all_of any_of none_of equal distance
			min_element max_element lower_bound upper_bound binary_search is_sorted make_pair make_tuple to_string size ssize
			lowest epsilon infinity quiet_NaN free now duration_cast clock time omp_get_wtime omp_get_thread_num omp_get_num_threads
			setw setprecision setfill usleep sleep nanosleep sleep_for`,
		allocates:  `malloc calloc aligned_alloc alloca strdup make_unique make_shared`,
		terminates: `exit _Exit _exit quick_exit abort terminate __assert_fail __assert_rtn unreachable trap err errx`,
		prints: `printf fprintf vprintf vfprintf dprintf puts fputs putchar putc fputc fwrite write pwrite fflush perror print println
			wprintf fwprintf vwprintf vfwprintf putwc putwchar fputwc fputws putchar_unlocked putc_unlocked __printf_chk __fprintf_chk`,
		scans: `scanf fscanf vscanf vfscanf getchar getc fgetc gets fgets fread read pread getline getdelim ungetc
			wscanf fwscanf getwc getwchar fgetwc fgetws ungetwc getchar_unlocked getc_unlocked`,
		files: `fopen fdopen freopen fclose fseek ftell fgetpos fsetpos rewind feof ferror clearerr setbuf setvbuf
			tmpfile rename unlink open creat close lseek`,
		stateful: `rand srand random srandom drand48 lrand48 mrand48 srand48 strtok localtime gmtime asctime ctime tmpnam setenv putenv
			setlocale readdir`,
		fillsFirst: `memset memcpy memmove bzero strcpy strncpy sprintf snprintf fill fill_n iota generate generate_n gettimeofday`,
		fillsLast:  `copy copy_n copy_if transform partial_sum reverse_copy frexp modf clock_gettime`,
		changesAll: `swap iter_swap swap_ranges exchange sort stable_sort partial_sort nth_element qsort reverse rotate shuffle unique remove
			remove_if partition for_each next_permutation push_heap pop_heap make_heap strcat strncat realloc rand_r erand48 nrand48
			jrand48 strtok_r sincos sscanf advance`,
		forwards:    `move forward as_const`,
		synchronize: `pthread_mutex_lock pthread_mutex_unlock omp_set_lock omp_unset_lock`,
	} {
		for name := range strings.FieldsSeq(names) {
			kinds[name] = kind
		}
	}
	return kinds
}()

func kindOf(name string) libraryKind { return libraryKinds[strings.TrimPrefix(name, "__builtin_")] }

// IsPure reports whether the library function of this name touches no memory of the program.
func IsPure(name string) bool { return kindOf(name) == pure }

// IsFileIO reports whether the library function of this name uses a file or a standard stream.
func IsFileIO(name string) bool {
	kind := kindOf(name)
	return kind == prints || kind == scans || kind == files
}

// Forwards reports whether the library function of this name returns its argument, as std::move does.
func Forwards(name string) bool { return kindOf(name) == forwards }

// Allocates reports whether the library function of this name returns new memory.
func Allocates(name string) bool { return kindOf(name) == allocates }
