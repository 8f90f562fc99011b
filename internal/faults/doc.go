// Package faults holds the tests that put real nodes and real clients through
// failures, and have package history judge what they saw.
//
// A trial is a topic under traffic on some system: nodes in the test's process,
// processes on loopback, or processes in network namespaces. A scenario does one
// thing to it, and a schedule does many, as a seed decides. The seed fixes the faults
// and their order, but not the timing of real threads and sockets.
//
// In a schedule a group reads the topic too, with members that join, leave and fail,
// and beside it are topics that are buffered, under retention or compacted.
//
// The mixed soak adds visitors, who run errands through every other interface, and
// judges whether one node, which is never restarted, stays flat.
package faults
