package abi

// LookBack stands in for the module's kind when an [Input] is for its look_back
// export. That input has no accumulator, even in an aggregate. Having taken it in,
// the guest returns 0 and has no output.
const LookBack Kind = 0xff

// AppendLookBackError appends the output of a look_back that returns
// [StatusLookBackFailed]: string hint, i64 offset, key, value.
func AppendLookBackError(dst []byte, failure *RecordError) []byte {
	dst = appendInt64(appendString(dst, failure.Hint), failure.Offset)
	return appendKeyValue(dst, failure.Key, failure.Value)
}

// DecodeLookBackError decodes the output of a look_back that returned [StatusLookBackFailed].
func DecodeLookBackError(b []byte) (*RecordError, error) {
	r := reader{buf: b}
	failure := &RecordError{Hint: r.string(), Offset: r.fixed(8)}
	failure.Key, failure.Value = r.keyValue()
	return failure, r.err
}
