package storage

import (
	"container/list"
	"sync"
)

// A fileCache keeps segment files open between uses, up to a limit. Files in
// use are never closed, and may exceed it.
type fileCache struct {
	fs    FS
	limit int

	mu   sync.Mutex
	open list.List // of *cachedFile, the most recently used first
}

// A cachedFile is a file that is opened on demand.
type cachedFile struct {
	path string

	// Guarded by fileCache.mu.
	file    File
	users   int
	element *list.Element
}

// acquire returns f's open file, which stays open until release.
func (c *fileCache) acquire(f *cachedFile, create bool) (File, error) {
	if file := c.use(f, nil); file != nil {
		return file, nil
	}
	var opened File
	var err error
	if create {
		opened, err = createInFolder(c.fs, f.path)
	} else {
		opened, err = c.fs.Open(f.path)
	}
	if err != nil {
		return nil, err
	}
	file := c.use(f, opened)
	if file != opened {
		_ = opened.Close() // Someone else opened it meanwhile, and this one is unused.
	}
	return file, nil
}

// use counts a user of f and returns its file, which becomes opened if it had none.
func (c *fileCache) use(f *cachedFile, opened File) File {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.file == nil {
		if opened == nil {
			return nil
		}
		f.file, f.element = opened, c.open.PushFront(f)
	}
	f.users++
	c.open.MoveToFront(f.element)
	for e := c.open.Back(); e != nil && c.open.Len() > c.limit; {
		oldest := e.Value.(*cachedFile)
		e = e.Prev()
		if oldest.users == 0 {
			c.closeLocked(oldest)
		}
	}
	return f.file
}

func (c *fileCache) release(f *cachedFile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.users--
}

// crowded reports whether files in use keep the cache over its limit.
func (c *fileCache) crowded() bool { return c.count() > c.limit }

// overflowing reports whether no more files may be kept in use.
func (c *fileCache) overflowing() bool { return c.count() > 2*c.limit }

func (c *fileCache) count() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open.Len()
}

// close closes f at once. Anyone who is still using it gets errors.
func (c *fileCache) close(f *cachedFile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeLocked(f)
}

func (c *fileCache) closeLocked(f *cachedFile) {
	if f.file != nil {
		_ = f.file.Close() // Only a sync's verdict on the bytes counts.
		c.open.Remove(f.element)
		f.file, f.element = nil, nil
	}
}
