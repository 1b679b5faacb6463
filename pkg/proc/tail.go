package proc

const defaultTailBytes = 16 << 10

// Tail is a writer that keeps the end of what it is given.
type Tail struct {
	// Keep is how many bytes to keep. Zero means 16 KiB.
	Keep  int
	kept  []byte
	total int64
}

func (t *Tail) Write(p []byte) (int, error) {
	keep := t.limit()
	t.total += int64(len(p))
	t.kept = append(t.kept, p[max(0, len(p)-keep):]...)
	if len(t.kept) > 2*keep {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-keep:]...)
	}
	return len(p), nil
}

func (t *Tail) limit() int {
	if t.Keep == 0 {
		return defaultTailBytes
	}
	return t.Keep
}

// String returns the kept bytes, which need not be UTF-8.
func (t *Tail) String() string { return string(t.kept[max(0, len(t.kept)-t.limit()):]) }

// Total counts every byte written.
func (t *Tail) Total() int64 { return t.total }
