package client

import "google.golang.org/grpc/mem"

// Pool lets a test watch what happens to buffers that the client has let go.
func Pool(pool mem.BufferPool) Option { return func(c *Client) { c.pool = pool } }
