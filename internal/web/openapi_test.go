package web_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
)

func TestTheOpenAPIFileAndTheNodeListEachOther(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	document, err := specification()
	s.Must(err)
	var described []string
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			if described = append(described, method+" "+path); !strings.HasPrefix(path, "/topics/") {
				continue
			}
			var names []string
			for _, parameter := range slices.Concat(item.Parameters, operation.Parameters) {
				if parameter.Value.In == openapi3.ParameterInQuery {
					names = append(names, parameter.Value.Name)
				}
			}
			target := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "t") + "?zzzzzzzz=1"
			s.do(method, target, nil).want(400, "the parameters are "+strings.Join(sorted(names), ", ")+`"`)
		}
	}
	routes := slices.DeleteFunc(s.rig.Node.Operations(), func(operation string) bool {
		return strings.HasPrefix(operation, "/leat.") || strings.HasPrefix(operation, "/grpc.")
	})
	for i, route := range routes {
		routes[i] = strings.ReplaceAll(route, "...}", "}") // OpenAPI has no mark for the rest of a path
	}
	wantSame(t, routes, sorted(described))
}

func TestTheOtherRoutesAgreeWithTheOpenAPIFile(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	file, err := os.ReadFile("openapi.yaml")
	s.Must(err)
	s.get("/openapi.yaml").want(200, string(file))
	for _, target := range []string{"/healthz", "/readyz", "/metrics", "/debug/pprof/threadcreate", "/debug/pprof/threadcreate?debug=1"} {
		s.get(target).want(200)
		s.get(target, "Origin: http://other.test").want(403)
	}
	s.get("/debug/pprof/absent").want(404)
	s.get("/debug/pprof/heap?seconds=0").want(400)
}

func TestOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	s := start(t, patient)
	for _, header := range []string{"Origin: http://localhost:1", "Origin: null", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site", "Host: rebound.test"} {
		s.post(records, "foreign", header).want(403, "denied")
		s.get(records, header).want(403, "denied")
	}
	s.post(records, "own", "Origin: "+s.base, "Sec-Fetch-Site: same-origin").want(200)
	s.get(records, "Sec-Fetch-Site: none").wantValues("own")
}
