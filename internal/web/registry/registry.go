// Package registry serves the cluster's schemas through the REST API of Confluent's Schema Registry.
package registry

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/service"
)

const contentType = "application/vnd.schemaregistry.v1+json"

// stallTime is how long a reader may take over one piece of a response.
const stallTime = 30 * time.Second

// An endpoint returns what to answer with, as JSON.
type endpoint func(*request) (any, error)

var endpoints = map[string]endpoint{
	"GET /subjects":                                           listSubjects,
	"POST /subjects/{subject}":                                lookUp,
	"DELETE /subjects/{subject}":                              deleteSubject,
	"GET /subjects/{subject}/versions":                        listVersions,
	"POST /subjects/{subject}/versions":                       register,
	"GET /subjects/{subject}/versions/{version}":              getVersion,
	"DELETE /subjects/{subject}/versions/{version}":           deleteVersion,
	"GET /subjects/{subject}/versions/{version}/schema":       getVersionText,
	"GET /subjects/{subject}/versions/{version}/referencedby": listReferrers,

	"GET /schemas":                   listSchemas,
	"GET /schemas/types":             always("AVRO"),
	"GET /schemas/ids/{id}":          getSchema,
	"GET /schemas/ids/{id}/schema":   getSchemaText,
	"GET /schemas/ids/{id}/subjects": listSchemaSubjects,
	"GET /schemas/ids/{id}/versions": listSchemaVersions,

	"POST /compatibility/subjects/{subject}/versions":           check,
	"POST /compatibility/subjects/{subject}/versions/{version}": check,

	"GET /config":              compatibility.get,
	"PUT /config":              compatibility.put,
	"DELETE /config":           compatibility.delete,
	"GET /config/{subject}":    compatibility.get,
	"PUT /config/{subject}":    compatibility.put,
	"DELETE /config/{subject}": compatibility.delete,
	"GET /mode":                mode.get,
	"PUT /mode":                mode.put,
	"GET /mode/{subject}":      mode.get,
	"PUT /mode/{subject}":      mode.put,
	"DELETE /mode/{subject}":   mode.delete,

	"GET /contexts": always("."),
}

// Serve adds the API to a node.
func Serve(host *service.Host) error {
	// Clients ask about associations first, and go on if there is no such path.
	host.WordErrors(writeError, "subjects", "schemas", "compatibility", "config", "mode", "contexts", "associations")
	for pattern, answer := range endpoints {
		host.Handle(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w = service.NewSink(w, r, stallTime)
			if err := serve(host, answer, w, r); err != nil {
				writeError(w, err)
			}
		}))
	}
	return nil
}

// serve returns an error only if it has sent nothing.
func serve(host *service.Host, answer endpoint, w http.ResponseWriter, r *http.Request) error {
	c, release, err := host.Client(r.Context())
	if err != nil {
		return err
	}
	defer release()
	body := host.Upload(r, maxBodyBytes)
	defer body.Passed()
	result, err := answer(&request{Request: r, admin: c.Admin(), query: r.URL.Query(), body: body, subject: r.PathValue("subject")})
	if err != nil {
		return err
	}
	if list, ok := result.(longList); ok {
		return list.send(w)
	}
	label(w)
	_ = send(w, result) // the caller may have gone
	return nil
}

func label(w http.ResponseWriter) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-store")
}

func send(w http.ResponseWriter, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func always(word string) endpoint {
	return func(*request) (any, error) { return []string{word}, nil }
}

// A schemaBody is a schema as it travels, both ways. Without a type it is Avro.
type schemaBody struct {
	Subject    string      `json:"subject,omitempty"`
	Version    int         `json:"version,omitempty"`
	ID         int         `json:"id,omitempty"`
	Type       string      `json:"schemaType,omitempty"`
	References []reference `json:"references,omitempty"`
	Schema     string      `json:"schema"`
}

type reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

func bodyOf(s client.Schema) schemaBody {
	references := convert(s.References, func(r client.SchemaReference) reference { return reference(r) })
	return schemaBody{Subject: s.Subject, Version: s.Version, ID: s.ID, References: references, Schema: s.Text}
}

// convert never returns nil, so that an empty list is [] in JSON.
func convert[From, To any](items []From, to func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = to(item)
	}
	return converted
}
