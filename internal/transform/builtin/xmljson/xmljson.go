// Package xmljson turns XML into JSON trees, as docs/builtins.md describes.
package xmljson

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/leatstream/leat/internal/jsontree"
)

// textKey and attributeMark cannot begin an element's name.
const (
	textKey       = "#text"
	attributeMark = "@"
)

var errTooLarge = fmt.Errorf("the XML needs more than %d MiB of memory; use split to convert it in parts", jsontree.MaxArenaSize>>20)

// Options say how to convert.
type Options struct {
	// Split names the elements that each become a tree. Without a prefix it matches any.
	// If it is empty there is one tree, with the root element's name as its only key.
	Split string
	// Strings keeps text that spells a number or a boolean as a string.
	Strings bool
}

// Convert calls emit with each tree, which lasts until emit returns. It may find doc
// invalid after that.
func Convert(ctx context.Context, arena *jsontree.Arena, doc []byte, options Options, emit func(*jsontree.Node) error) error {
	defer arena.Reset()
	r, err := newReader(doc)
	if err != nil {
		return err
	}
	c := converter{Options: options, reader: r, arena: arena, emit: emit}
	for err == nil {
		if err = ctx.Err(); err == nil {
			err = c.step()
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	} else if c.miscased != "" && !c.emitted {
		return fmt.Errorf("the XML has <%.64s> but no <%s>; give the parameter split in the same case", c.miscased, c.Split)
	}
	return nil
}

type converter struct {
	Options
	reader *reader
	arena  *jsontree.Arena
	emit   func(*jsontree.Node) error

	elements []element // those that are open, from the top of the current tree
	text     []byte    // since the last tag
	literal  bool      // some of text is CDATA, so it is not mere indentation

	emitted  bool
	miscased string // a name that only its case keeps from being Split
}

type element struct {
	object   *jsontree.Node // nil until it has an attribute or a child
	parent   bool
	preserve bool // xml:space says that its white space is content
}

func (c *converter) step() error {
	token, source, err := c.reader.next()
	if err != nil {
		return err
	}
	if c.arena.Size() > jsontree.MaxArenaSize {
		return errTooLarge
	}
	inTree := len(c.elements) > 0
	switch t := token.(type) {
	case xml.StartElement:
		if inTree || c.Split == "" || c.Split == t.Name.Local || c.Split == qualified(t.Name) {
			return c.start(t)
		}
		if strings.EqualFold(c.Split, t.Name.Local) || strings.EqualFold(c.Split, qualified(t.Name)) {
			c.miscased = qualified(t.Name)
		}
	case xml.CharData:
		if inTree {
			c.text = append(c.text, t...)
			c.literal = c.literal || bytes.HasPrefix(source, []byte("<![CDATA["))
		}
	case xml.EndElement:
		if inTree {
			return c.end(qualified(t.Name))
		}
	}
	return nil
}

func (c *converter) start(tag xml.StartElement) error {
	var e element
	if n := len(c.elements); n > 0 {
		parent := &c.elements[n-1]
		parent.parent = true
		c.flushText(parent)
		e.preserve = parent.preserve
	}
	for _, attribute := range tag.Attr {
		name := qualified(attribute.Name)
		if e.object.Get(attributeMark+name) != nil {
			return c.reader.invalid("<%s> has the attribute %s twice", qualified(tag.Name), name)
		}
		c.add(&e, attributeMark+name, c.scalar(attribute.Value))
		if name == "xml:space" {
			e.preserve = attribute.Value == "preserve"
		}
	}
	c.elements = append(c.elements, e)
	return nil
}

func (c *converter) end(name string) error {
	last := len(c.elements) - 1
	e := c.elements[last]
	c.elements = c.elements[:last]
	value := e.object
	if value == nil {
		value = c.takeText()
	} else {
		c.flushText(&e)
	}
	if last > 0 {
		c.add(&c.elements[last-1], name, value)
		return nil
	}
	if c.Split == "" {
		var document element
		c.add(&document, name, value)
		value = document.object
	}
	defer c.arena.Reset()
	c.emitted = true
	return c.emit(value)
}

// flushText makes the text since the last tag a member of e, unless it is indentation.
func (c *converter) flushText(e *element) {
	indentation := blank(c.text) && e.parent && !e.preserve && !c.literal
	if len(c.text) == 0 || indentation {
		c.text, c.literal = c.text[:0], false
		return
	}
	c.add(e, textKey, c.takeText())
}

func (c *converter) takeText() *jsontree.Node {
	text := c.arena.Text(c.text)
	c.text, c.literal = c.text[:0], false
	return c.scalar(text)
}

func (c *converter) scalar(text string) *jsontree.Node {
	switch {
	case c.Strings:
	case text == "true", text == "false":
		return jsontree.BoolNode(text == "true")
	case jsontree.IsNumber(text):
		return c.arena.Number(text)
	}
	return c.arena.String(text)
}

// add gives e a member. Those with one name gather in an array, at the place of the first.
func (c *converter) add(e *element, name string, value *jsontree.Node) {
	if e.object == nil {
		e.object = c.arena.Object()
	}
	switch earlier := e.object.Get(name); earlier.Kind() {
	case jsontree.Missing:
		c.arena.Set(e.object, name, value)
	case jsontree.Array:
		c.arena.Push(earlier, value)
	default:
		both := c.arena.Array()
		c.arena.Push(both, earlier)
		c.arena.Push(both, value)
		c.arena.Set(e.object, name, both)
	}
}
