package jsontree

// IsNumber reports whether text is a JSON number.
func IsNumber(text string) bool {
	end, ok := scanNumber(text, 0)
	return ok && end == len(text)
}

// scanNumber returns where the number at text[at:] ends, or where it goes wrong.
func scanNumber(text string, at int) (end int, ok bool) {
	is := func(a, b byte) bool { return at < len(text) && (text[at] == a || text[at] == b) }
	digits := func() bool {
		start := at
		for at < len(text) && text[at]-'0' <= 9 {
			at++
		}
		return at > start
	}
	if is('-', '-') {
		at++
	}
	if is('0', '0') {
		at++
	} else if !digits() {
		return at, false
	}
	if is('.', '.') {
		if at++; !digits() {
			return at, false
		}
	}
	if is('e', 'E') {
		if at++; is('+', '-') {
			at++
		}
		if !digits() {
			return at, false
		}
	}
	return at, true
}
