package builtin_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/transform"
	"github.com/leatstream/leat/internal/transform/builtin"
)

func TestXMLShapes(t *testing.T) {
	for doc, want := range map[string]string{
		`<r><b>1</b><a>x</a></r>`:                                   `{"b":1,"a":"x"}`,
		"<r>\r\n  <a>x\r\ny</a>\r\n  <b> </b>\r\n</r>\r\n":          `{"a":"x\ny","b":" "}`,
		`<r><a/><b></b><c x=""/></r>`:                               `{"a":"","b":"","c":{"@x":""}}`,
		`<r><a>1</a><b/><a>2</a><a><c/></a></r>`:                    `{"a":[1,2,{"c":""}],"b":""}`,
		`<r id="7" a='x"y'>text</r>`:                                `{"@id":7,"@a":"x\"y","#text":"text"}`,
		`<r id="1"><id>2</id></r>`:                                  `{"@id":1,"id":2}`,
		`<r>Hello <b>you</b>, there</r>`:                            `{"#text":["Hello ",", there"],"b":"you"}`,
		`<r xml:space="preserve"><p><b/> <i/></p></r>`:              `{"@xml:space":"preserve","p":{"b":"","#text":" ","i":""}}`,
		`<r>a<![CDATA[<&#55357;>]]><!-- c -->b<?pi?>&lt;&#233;</r>`: `"a<&#55357;>b<é"`,
		`<r><![CDATA[ ]]><a/></r>`:                                  `{"#text":" ","a":""}`,
		`<r xmlns:p="u"><p:a p:b="c">1</p:a><a>2</a></r>`:           `{"@xmlns:p":"u","p:a":{"@p:b":"c","#text":1},"a":2}`,
		`<?xml version="1.0"?><!DOCTYPE r SYSTEM "r.dtd"><r>1</r>`:  `1`,
	} {
		expect(t, run(t, "xml-to-json", nil, doc), `{"r":`+want+`}`)
	}
}

func TestXMLScalars(t *testing.T) {
	for _, text := range []string{"0", "-1.50", "1e400", "123456789012345678901234567890", "true", "false"} {
		expect(t, run(t, "xml-to-json", params{"strings": "false"}, "<a>"+text+"</a>"), `{"a":`+text+`}`)
		expect(t, run(t, "xml-to-json", params{"strings": "true"}, "<a>"+text+"</a>"), `{"a":"`+text+`"}`)
	}
	for _, text := range []string{"007", "+1", "1.", ".5", " 1", "0x1", "NaN", "True", "null", "-"} {
		expect(t, run(t, "xml-to-json", nil, "<a>"+text+"</a>"), `{"a":"`+text+`"}`)
	}
}

func TestXMLSplit(t *testing.T) {
	const doc = `<r><head/><i n="1"/><g><p:i><i>2</i></p:i></g><i>x</i></r>`
	expect(t, run(t, "xml-to-json", params{"split": "i"}, doc, "<r>\n</r>", "<i>1</i>", "<r><i/><i></r>", "<r><I/></r>", "<r><I/><i>3</i></r>"),
		`{"@n":1}`, `{"i":2}`, `"x"`, "1", "! </r> comes where </i> should", "! has <I> but no <i>", "3")
	expect(t, run(t, "xml-to-json", params{"split": "p:i"}, doc), `{"i":2}`)
}

func TestAFeedWithNoItemsGivesNoRecordsAndOneRemark(t *testing.T) {
	b, _ := builtin.Find("xml-to-json")
	var lines []string
	chain, err := transform.Open(t.Context(), []transform.Stage{{
		Name: b.Name, Module: b.Module, Params: params{"split": "item"}, Log: func(line string) { lines = append(lines, line) },
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer chain.Close()
	for _, feed := range []string{"<rss><channel><title>News</title></channel></rss>", "<items/>"} {
		result, err := chain.Apply(t.Context(), []batch.Record{{Value: []byte(feed)}})
		if err != nil || result.Failure != nil || result.Consumed != 1 || len(result.Records) > 0 {
			t.Errorf("%s: %+v, %v", feed, result, err)
		}
	}
	expect(t, lines, "a document has no <item>; such documents give no records")
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func declared(encoding, rest string) string {
	return `<?xml version="1.0" encoding='` + encoding + `'?>` + rest
}

func TestXMLEncodings(t *testing.T) {
	const doc = "<a>é€</a>"
	for _, encoded := range []string{
		"\ufeff" + doc,
		"\ufeff" + declared("ISO-8859-1", doc),
		declared("utf-16", doc),
		declared("windows-1252", "<a>\xe9\x80</a>"),
		declared("ISO-8859-15", "<a>\xe9\xa4</a>"),
		inUTF16(binary.LittleEndian, "\ufeff"+doc),
		inUTF16(binary.BigEndian, "\ufeff"+declared("UTF-16", doc)),
		inUTF16(binary.BigEndian, declared("UTF-16BE", doc)),
	} {
		expect(t, run(t, "xml-to-json", nil, encoded), `{"a":"é€"}`)
	}
	expect(t, run(t, "xml-to-json", nil, inUTF16(binary.LittleEndian, "\ufeff<a>\ufffd</a>")), "{\"a\":\"\ufffd\"}")
}

func TestBadXML(t *testing.T) {
	for doc, want := range map[string]string{
		"":                              "no element",
		`{"a":1}`:                       "outside the root",
		"<a/><a/>":                      "follows the root",
		"<a>\n<b>":                      "line 2: it ends inside <b>",
		"<a>&#x41;&#55357;&#56832;</a>": "&#55357; is half",
		"</a>":                          "closes nothing",
		`<a b="1" b="2"/>`:              "attribute b twice",
		"<a>\xe9</a>":                   "declare its encoding",
		"<a><!x></a>":                   "out of place",
		`<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>`:            "entity &e;",
		`<!DOCTYPE a [<!ATTLIST a b CDATA "c">]><a/>`:         "defaults",
		declared("klingon", "<a/>"):                           "unknown encoding",
		declared("Shift_JIS", "<a>\x81</a>"):                  "not Shift_JIS",
		"\xff\xfe<\x00a\x00>\x00\x00\xd8<\x00/\x00a\x00>\x00": "not UTF-16LE",
	} {
		expect(t, run(t, "xml-to-json", nil, doc), "! "+want)
	}
}

func FuzzXMLToJSON(f *testing.F) {
	f.Add(declared("latin1", `<!DOCTYPE r><r p:x="1">t<a>2</a><![CDATA[ ]]><a/>&amp;</r>`))
	f.Fuzz(func(t *testing.T, doc string) {
		whole := run(t, "xml-to-json", nil, doc)
		if len(whole) != 1 {
			t.Errorf("it became %q", strings.Join(whole, "\n"))
		}
		expectJSON(t, append(whole, run(t, "xml-to-json", params{"split": "a"}, doc)...))
	})
}
