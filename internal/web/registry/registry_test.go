package registry_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/leattest"
	"github.com/leatstream/leat/leattest/services"
)

func TestSchemasAreRegisteredFoundAndListed(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.want("GET /subjects", `[]`)
	s.want("GET /schemas", `[]`)
	s.register("a", record(name), 1)
	s.register("a", "\ufeff"+strings.ReplaceAll(record(name), ",", ",\r\n  "), 1, `"schemaType":"AVRO"`, `"metadata":{}`, `"id":-1`, `"version":0`)
	s.register("a", record(name, optionalAge), 2)
	s.register("a%2Fb%20%C3%A9", record(name), 1)

	first, second := body(record(name), `"subject":"a","version":1,"id":1`), body(record(name, optionalAge), `"subject":"a","version":2,"id":2`)
	other := body(record(name), `"subject":"a/b é","version":1,"id":1`)
	s.want("GET /subjects?deleted=False&offset=0&limit=-1&unknown=1", `["a","a/b é"]`)
	s.want("GET /subjects?subjectPrefix=a/", `["a/b é"]`)
	s.want("GET /subjects?subjectPrefix=a%0A", `[]`)
	s.want("GET /subjects?subjectPrefix=:*:&offset=1&limit=9223372036854775807", `["a/b é"]`)
	s.want("GET /subjects?offset=5", `[]`)
	s.want("GET /subjects/a/versions?limit=1", `[1]`)
	s.want("GET /subjects/a/versions/1", first)
	s.want("GET /subjects/a/versions/latest", second)
	s.want("GET /subjects/a/versions/-1/schema", record(name, optionalAge))
	s.want("POST /subjects/a?normalize=False "+body(record(name)), first)
	s.want("GET /schemas/ids/1?subject=absent", body(record(name)))
	s.want("GET /schemas/ids/1/schema", record(name))
	s.want("GET /schemas/ids/1/subjects", `["a","a/b é"]`)
	s.want("GET /schemas/ids/2/versions", `[{"subject":"a","version":2}]`)
	s.want("GET /schemas", "["+first+","+second+","+other+"]")
	s.want("GET /schemas?latestOnly=true", "["+second+","+other+"]")
	s.want("GET /schemas/types", `["AVRO"]`)
	s.want("GET /contexts", `["."]`)

	s.register("p", `{"type":"int","y":1,"x":2}`, 3)
	s.refuses("POST /subjects/p "+body(`{"type":"int","x":2,"y":1}`), 40403)
	s.want("POST /subjects/p/versions?normalize=True "+body(`{"type":"int","x":2,"y":1}`), `{"id":3}`)
	s.register("p", `{"type":"int","x":2,"y":1}`, 4)
}

func TestAMistakeIsNeverAServerError(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.register("a", record(name), 1)
	const register = "POST /subjects/a/versions "
	for request, code := range map[string]int{
		"GET /subjects/b/versions":                   40401,
		"GET /subjects/b/versions/latest":            40401,
		"GET /subjects/a%0A/versions":                40401,
		"POST /subjects/b " + body(`"int"`):          40401,
		"GET /subjects/a/versions/2":                 40402,
		"GET /subjects/a/versions/2/referencedby":    40402,
		"POST /subjects/a " + body(`"int"`):          40403,
		"GET /schemas/ids/2":                         40403,
		"GET /schemas/ids/2/versions":                40403,
		"GET /schemas/ids/4294967297":                40403,
		"GET /schemas/ids/x/schema":                  40403,
		"GET /subjects/a/versions/0":                 42202,
		"DELETE /subjects/a/versions/0":              42202,
		"GET /subjects/a/versions/4294967297":        42202,
		"GET /subjects/%FF/versions":                 42208,
		"GET /config/%FF":                            42208,
		"GET /subjects?subjectPrefix=%FF":            42208,
		"POST /subjects/%00/versions " + body(users): 42208,
		"GET /subjects?limit=x":                      400,
		"GET /subjects/a/b":                          404,
		"PATCH /subjects/a":                          404,
		"GET /associations/resources/-/t":            404,
		`PUT /config {"compatibility":"SIDEWAYS"}`:   42203,
		`PUT /config {"compatibilityLevel":"FULL"}`:  42203,
		`PUT /config null`:                           42203,
		`PUT /mode {"mode":7}`:                       42204,
		`PUT /mode/a {"mode":"OFF"}`:                 42204,

		register:                             400,
		register + `[]`:                      400,
		register + "{\"schema\":\"\xff\"}":   400,
		register + `{}`:                      42201,
		register + `{"schema":{}}`:           42201,
		register + body(`{"type":"record"}`): 42201,
		register + body(users):               42201,
		register + body(`"int"`, `"schemaType":"PROTOBUF"`):                                42201,
		register + body(users, `"references":[{"name":"User","subject":"a","version":2}]`): 42201,
		register + body(users, `"references":[{"name":"User","subject":"a"}]`):             42201,
		register + body(record(name), `"id":4294967297`):                                   42205,
		register + body(record(name), `"version":5`):                                       42205,
		register + body(`{"type":"int","note":"`+strings.Repeat("x", 400<<10)+`"}`):        42209,
		register + strings.Repeat(" ", 4<<20+1):                                            42209,
	} {
		s.refuses(request, code)
	}
	s.want("GET /subjects/a/versions", `[1]`)
	s.headers.Set("Origin", "http://other.test")
	s.refuses("GET /subjects", 403, "other origins")
}

func TestCompatibilityIsCheckedAtTheSubjectsLevel(t *testing.T) {
	t.Parallel()
	s := start(t)
	const check = "POST /compatibility/subjects/a/versions"
	s.want(check+"/latest "+body(record(name)), `{"is_compatible":true}`)
	s.refuses(check+"/1 "+body(record(name)), 40401)
	s.register("a", record(name), 1)
	s.refuses("POST /subjects/a/versions "+body(record(name, age)), 409, "BACKWARD", "version 1", "age")
	s.want(check+" "+body(record(name, age)), `{"is_compatible":false}`)
	s.register("a", record(name, optionalAge), 2)
	s.want(check+"/latest?verbose=true "+body(record(name, age)), `{"is_compatible":true,"messages":[]}`)
	s.want(check+"/1 "+body(record(name, age)), `{"is_compatible":false}`)
	s.refuses(check+"/3 "+body(record(name)), 40402)

	s.want("GET /config", `{"compatibilityLevel":"BACKWARD"}`)
	s.refuses("GET /config/a", 40408)
	s.refuses("DELETE /config/a", 40401)
	s.want(`PUT /config {"compatibility":"full"}`, `{"compatibility":"FULL"}`)
	s.want("GET /config/a?defaultToGlobal=true", `{"compatibilityLevel":"FULL"}`)
	s.refuses("POST /subjects/a/versions "+body(record()), 409, "FULL", "name")
	s.want(`PUT /config/a {"compatibility":"NONE"}`, `{"compatibility":"NONE"}`)
	s.want("GET /config/a", `{"compatibilityLevel":"NONE"}`)
	s.register("a", `"int"`, 3)
	s.want("DELETE /config/a", `{"compatibilityLevel":"NONE"}`)
	s.want("DELETE /config", `{"compatibilityLevel":"FULL"}`)
	s.want("GET /config/a?defaultToGlobal=true", `{"compatibilityLevel":"BACKWARD"}`)
}

func TestDeletedSchemasStayUntilDeletedPermanently(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.register("a", record(name), 1)
	s.register("a", record(name, optionalAge), 2)
	s.register("b", record(name), 1)
	s.want(`PUT /config/a {"compatibility":"FULL"}`, `{"compatibility":"FULL"}`)
	s.refuses("DELETE /subjects/a?permanent=true", 40405)
	s.refuses("DELETE /subjects/a/versions/2?permanent=true", 40407)
	s.refuses("DELETE /subjects/a/versions/3", 40402)
	s.want("DELETE /subjects/a/versions/latest", `2`)
	s.refuses("DELETE /subjects/a/versions/2", 40406)
	s.refuses("GET /subjects/a/versions/2", 40402)
	s.refuses("POST /subjects/a "+body(record(name, optionalAge)), 40403)
	second := body(record(name, optionalAge), `"subject":"a","version":2,"id":2`)
	s.want("POST /subjects/a?deleted=True "+body(record(name, optionalAge)), second)
	s.want("GET /subjects/a/versions/2?deleted=true", second)
	s.want("GET /subjects/a/versions/latest/schema", record(name))
	s.want("GET /subjects/a/versions?deletedOnly=true", `[2]`)
	s.want("GET /schemas/ids/2/versions", `[]`)
	s.register("a", record(name, optionalAge), 2)

	s.want("DELETE /subjects/a", `[1,3]`)
	s.refuses("DELETE /subjects/a", 40404)
	s.refuses("GET /subjects/a/versions", 40401)
	s.want("GET /subjects", `["b"]`)
	s.want("GET /subjects?deleted=true", `["a","b"]`)
	s.want("GET /subjects?deleted_only=True", `["a"]`)
	s.want("DELETE /subjects/a/versions/2?permanent=true", `2`)
	s.want("GET /schemas/ids/2/schema", record(name, optionalAge))
	s.want("GET /config/a", `{"compatibilityLevel":"FULL"}`)
	s.want("DELETE /subjects/a?permanent=true", `[1,3]`)
	s.refuses("DELETE /subjects/a", 40401)
	s.refuses("GET /config/a", 40408)
	s.refuses("GET /schemas/ids/2", 40403)
	s.want("GET /schemas/ids/1/schema", record(name))
	s.register("a", record(name, optionalAge), 3)
}

func TestWhatASchemaRefersToOutlastsIt(t *testing.T) {
	t.Parallel()
	s := start(t)
	const references = `"references":[{"name":"User","subject":"a","version":1}]`
	s.register("a", record(name), 1)
	s.register("b", users, 2, references)
	s.register("b", users, 2, strings.Replace(references, "1", "-1", 1))
	s.want("GET /schemas/ids/2", body(users, references))
	s.want("GET /subjects/a/versions/1/referencedby", `[2]`)
	s.refuses("DELETE /subjects/a", 42206, `"b"`)
	s.want("DELETE /subjects/b", `[1]`)
	s.want("GET /subjects/a/versions/1/referencedby", `[]`)
	s.want("DELETE /subjects/a", `[1]`)
	s.refuses("POST /subjects/c/versions "+body(users, references), 42201, "User")
	s.refuses("DELETE /subjects/a?permanent=true", 42206)
	s.want("DELETE /subjects/b?permanent=true", `[1]`)
	s.want("DELETE /subjects/a?permanent=true", `[1]`)
}

func TestModesAllowImportsAndForbidChanges(t *testing.T) {
	t.Parallel()
	s := start(t)
	const register = "POST /subjects/a/versions "
	s.want("GET /mode", `{"mode":"READWRITE"}`)
	s.refuses("GET /mode/a", 40409)
	s.refuses(register+body(`"int"`, `"id":7`), 42205, "not in IMPORT")
	s.want(`PUT /mode/a {"mode":"IMPORT"}`, `{"mode":"IMPORT"}`)
	s.refuses(register+body(`"int"`), 42205, "give the schema an ID")
	s.register("a", `"int"`, 7, `"id":7,"version":4`)
	s.register("a", `"int"`, 7, `"id":7,"version":4`)
	s.register("a", `"string"`, 5, `"id":5,"version":2`)
	s.register("a", `"boolean"`, 6, `"id":6`)
	s.refuses(register+body(`"long"`, `"id":7`), 42205, "another schema")
	s.refuses(register+body(`"long"`, `"id":9,"version":2`), 42205, "version 2 already")
	s.refuses(register+body(`"long"`, `"id":2147483647`), 42205)
	s.want("GET /subjects/a/versions", `[2,4,5]`)
	s.want("DELETE /mode/a", `{"mode":"IMPORT"}`)
	s.register("b", `"long"`, 8)
	s.refuses(`PUT /mode {"mode":"IMPORT"}`, 42205, "live schemas")
	s.want(`PUT /mode?force=true {"mode":"IMPORT"}`, `{"mode":"IMPORT"}`)

	s.want(`PUT /mode {"mode":"READONLY"}`, `{"mode":"READONLY"}`)
	s.refuses("POST /subjects/c/versions "+body(`"int"`), 42205, "READONLY")
	s.refuses("DELETE /subjects/b", 42205)
	s.want(`PUT /mode/c {"mode":"READWRITE"}`, `{"mode":"READWRITE"}`)
	s.register("c", `"int"`, 7)
	s.want(`PUT /mode {"mode":"READONLY_OVERRIDE"}`, `{"mode":"READONLY_OVERRIDE"}`)
	s.refuses("DELETE /subjects/c", 42205)
}

func TestAWriterRegistersOnlyForItsTopics(t *testing.T) {
	t.Parallel()
	g := nodetest.NewGuard(t, nodetest.Patience)
	cluster := leattest.Start(t, leattest.Secure(), services.All())
	token, err := cluster.Client().Admin().CreateToken(g.Ctx, "writer", client.Rights{Write: []string{"t"}})
	g.Must(err)
	s := newSite(t, g, "https://"+cluster.HTTPAddr(), &http.Transport{TLSClientConfig: cluster.TLS()})
	s.refuses("GET /subjects", 401)
	(&http.Request{Header: s.headers}).SetBasicAuth("anyone", token)
	s.register("t-value", `"int"`, 1)
	s.register("t-key", `"int"`, 1)
	s.refuses("POST /subjects/u-value/versions "+body(`"int"`), 403, `topic "u"`)
	s.refuses("POST /subjects/t/versions "+body(`"int"`), 403, "only an admin")
	s.refuses("POST /subjects/t-value/versions "+body(`"long"`, `"id":9`), 403, "only an admin")
	s.refuses("DELETE /subjects/t-value", 403)
	s.want("GET /subjects", `["t-key","t-value"]`)
}
