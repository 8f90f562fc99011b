package cli_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/leatstream/leat/internal/wire"
)

// accessTable has a row for every RPC and route: who may use it, and a request that works.
// An RPC's request is its first message, as JSON. A route's is a path, and after a space
// any body. Topic "t" has a record, and accessSite.fill says what each $variable stands for.
var accessTable = []accessRow{
	{"/grpc.health.v1.Health/Check", everyone, `{}`},
	{"/grpc.health.v1.Health/List", everyone, `{}`},
	{"/grpc.health.v1.Health/Watch", everyone, `{}`},
	{"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", anyToken | aNode, `{"listServices": "*"}`},
	{"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", anyToken | aNode, `{"listServices": "*"}`},

	{"/leat.v1.Admin/ListNodes", anyToken | aNode, `{}`},
	{"/leat.v1.Admin/CheckHealth", anyToken | aNode, `{}`},
	{"/leat.v1.Admin/DrainNode", admins | aNode, `{"nodeId": $stoppedNode}`},
	{"/leat.v1.Admin/RemoveNode", admins | aNode, `{"nodeId": $stoppedNode}`},
	{"/leat.v1.Admin/ReplaceNode", admins | aNode, `{"nodeId": $stoppedNode}`},
	{"/leat.v1.Admin/CreateTopic", admins | aNode, `{"name": "$name"}`},
	{"/leat.v1.Admin/DescribeTopic", readers | writers | aNode, `{"name": "t"}`},
	{"/leat.v1.Admin/ListTopics", anyToken | aNode, `{}`},
	{"/leat.v1.Admin/ListPartitions", anyToken | aNode, `{}`},
	{"/leat.v1.Admin/AlterTopic", admins | aNode, `{"name": "t", "fields": ["retention_ms"]}`},
	{"/leat.v1.Admin/AddPartitions", admins | aNode, `{"name": "$topic", "count": 1}`},
	{"/leat.v1.Admin/DeleteTopic", admins | aNode, `{"name": "$topic"}`},
	{"/leat.v1.Admin/MovePartition", admins | aNode, `{"topic": "t", "to": [2]}`},
	{"/leat.v1.Admin/RebalancePartitions", admins | aNode, `{}`},
	{"/leat.v1.Admin/ElectLeader", admins | aNode, `{"topic": "t"}`},
	{"/leat.v1.Admin/CreateModule", admins | aNode, `{"name": "$name", "wasm": "$wasm"}`},
	{"/leat.v1.Admin/DescribeModule", anyToken | aNode, `{"reference": "keep"}`},
	{"/leat.v1.Admin/DescribeModule", writers | elsewhere | aNode, `{"reference": "keep", "withWasm": true}`},
	{"/leat.v1.Admin/ListModules", anyToken | aNode, `{}`},
	{"/leat.v1.Admin/DeleteModule", admins | aNode, `{"name": "$module"}`},
	{"/leat.v1.Admin/JoinConsumer", readers | aNode, `{"consumer": {"name": "$name", "topic": "t", "topicId": "$id"}, "memberId": "m", "group": true, "partitionCount": 1}`},
	{"/leat.v1.Admin/Heartbeat", readers | aNode, `{"consumer": $joined, "memberId": "m"}`},
	{"/leat.v1.Admin/DescribePositions", readers | aNode, `{"consumer": $joined, "partitions": [0]}`},
	{"/leat.v1.Admin/CommitPositions", readers | aNode, `{"consumer": $joined, "memberId": "m", "sequence": 1, "commits": [{"generation": $generation, "position": {"offset": 1}}]}`},
	{"/leat.v1.Admin/LeaveConsumer", readers | aNode, `{"consumer": $joined, "memberId": "m"}`},
	{"/leat.v1.Admin/ListConsumers", anyToken | aNode, `{}`},
	{"/leat.v1.Admin/ListConsumers", readers | aNode, `{"topic": "t"}`},
	{"/leat.v1.Admin/ResetConsumer", readers | aNode, `{"consumer": $left, "offsets": {"0": 1}}`},
	{"/leat.v1.Admin/DeleteConsumer", readers | aNode, `{"consumer": $left}`},
	{"/leat.v1.Admin/CreateToken", admins | aNode, `{"name": "$name", "sha256": "$hash", "rights": {"admin": true}}`},
	{"/leat.v1.Admin/ListTokens", admins | aNode, `{}`},
	{"/leat.v1.Admin/RevokeToken", admins | aNode, `{"name": "$token"}`},
	{"/leat.v1.Admin/CreateTask", admins | aNode, `{"spec": {"kind": "idle", "name": "$name"}}`},
	{"/leat.v1.Admin/UpdateTask", admins | aNode, `{"spec": {"kind": "idle", "name": "$task"}}`},
	{"/leat.v1.Admin/DescribeTask", admins | aNode, `{"kind": "idle", "name": "$task"}`},
	{"/leat.v1.Admin/ListTaskLines", admins | aNode, `{"kind": "idle", "name": "$task"}`},
	{"/leat.v1.Admin/DeleteTask", admins | aNode, `{"kind": "idle", "name": "$task"}`},
	{"/leat.v1.Admin/ListTasks", admins | aNode, `{}`},
	{"/leat.v1.Admin/CreateDefinitions", admins | aNode, `{"version": $version, "definitions": [{"definition": {"kind": "idle", "name": "$name", "topic": "$name"}}]}`},
	{"/leat.v1.Admin/DeleteDefinition", admins | aNode, `{"kind": "idle", "name": "$definition"}`},
	{"/leat.v1.Admin/ListDefinitions", anyToken | aNode, `{"kind": "idle"}`},
	{"/leat.v1.Admin/SetSecret", admins | aNode, `{"name": "$name"}`},
	{"/leat.v1.Admin/ListSecrets", admins | aNode, `{}`},
	{"/leat.v1.Admin/DeleteSecret", admins | aNode, `{"name": "$secret"}`},
	{"/leat.v1.Admin/RegisterSchema", writers | aNode, `{"subject": "$name-value", "schema": {"text": "\"int\""}}`},
	{"/leat.v1.Admin/RegisterSchema", writers | aNode, `{"subject": "$name-key", "schema": {"text": "\"int\""}}`},
	{"/leat.v1.Admin/RegisterSchema", admins | aNode, `{"subject": "$name", "schema": {"text": "\"int\""}}`},
	{"/leat.v1.Admin/RegisterSchema", admins | aNode, `{"subject": "$name-value", "schema": {"text": "\"int\"", "id": 1}}`},
	{"/leat.v1.Admin/CheckSchema", anyToken | aNode, `{"subject": "t-value", "schema": {"text": "\"int\""}}`},
	{"/leat.v1.Admin/DescribeSchema", anyToken | aNode, `{"id": 1}`},
	{"/leat.v1.Admin/DescribeRegistration", anyToken | aNode, `{"subject": "t-value", "schema": {"text": "\"int\""}}`},
	{"/leat.v1.Admin/ListSchemaVersions", anyToken | aNode, `{}`},
	{"/leat.v1.Admin/DeleteSchemaVersions", admins | aNode, `{"subject": "$subject"}`},
	{"/leat.v1.Admin/DescribeSchemaSettings", anyToken | aNode, `{}`},
	{"/leat.v1.Admin/AlterSchemaSettings", admins | aNode, `{"subject": "t-value", "compatibility": "FULL"}`},

	{"/leat.v1.Admin/ExportMetadata", admins | aNode, `{}`},
	{"/leat.v1.Admin/BeginRestore", admins | aNode | inUse, `{"backupId": "b"}`},
	{"/leat.v1.Admin/RestoreMetadata", admins | aNode | inUse, `{"backupId": "b", "resources": [{"kind": "secret", "name": "s"}]}`},
	{"/leat.v1.Admin/FinishRestore", admins | aNode | inUse, `{"backupId": "b"}`},
	{"/leat.v1.Data/ExportLog", admins | aNode, `{"route": $route}`},
	{"/leat.v1.Data/ImportLog", admins | aNode | inUse, `{"route": $route, "batches": "$batch"}`},

	{"/leat.v1.Data/Produce", writers | aNode | byID, `{"route": $route, "appends": [{"sizeBytes": $batchSize}], "batches": "$batch"}`},
	{"/leat.v1.Data/Consume", readers | aNode | byID, `{"subscribe": [{"route": $route, "creditBytes": 1}]}`},
	{"/leat.v1.Data/Consume", readers | aNode | byID, `{"chain": [{"name": "keep"}], "subscribe": [{"route": $route, "creditBytes": 1}]}`},
	{"/leat.v1.Data/Consume", admins | aNode, `{"chain": [{"name": "inline", "wasm": "$wasm"}], "subscribe": [{"route": $route, "creditBytes": 1}]}`},
	{"/leat.v1.Data/ListOffsets", readers | writers | aNode | byID, `{"route": $route, "partitions": [0]}`},
	{"/leat.v1.Data/Truncate", admins | aNode, `{"route": $route, "starts": {"0": 0}}`},

	{"/leat.v1.Records/Send", writers, `{"topic": "t", "records": [{"value": ""}]}`},
	{"/leat.v1.Records/Send", writers, `{"topic": "t", "records": [{"value": ""}], "transforms": [{"uses": "keep"}]}`},
	{"/leat.v1.Records/SendStream", writers, `{"topic": "t", "records": [{"value": ""}]}`},
	{"/leat.v1.Records/NewProducer", writers, `{"topic": "t"}`},
	{"/leat.v1.Records/Fetch", readers, `{"topic": "t"}`},
	{"/leat.v1.Records/Fetch", admins, `{"topic": "t", "transforms": [{"uses": "keep"}], "onError": "dead-letter:$topic"}`},
	{"/leat.v1.Records/Subscribe", readers, `{"topic": "t", "group": "$name"}`},
	{"/leat.v1.Records/Commit", readers, `{"cursor": "CgYKAWMSAXQ="}`}, // of consumer "c" of "t", with no positions

	{"/leat.v1.Presence/Pulse", aNode, `{}`},
	{"/leat.v1.Peer/Register", aNode, `{"node": $newNode}`},
	{"/leat.v1.Peer/ReportLogs", aNode, `{"nodeId": 2, "incarnation": 1}`},
	{"/leat.v1.Peer/WatchAssignments", aNode, `{"nodeId": 2}`},
	{"/leat.v1.Peer/ChangePartitions", aNode, `{"nodeId": 2, "incarnation": 1, "changes": [{"topicId": "$id", "kind": "CHANGE_KIND_RELEASE"}]}`},
	{"/leat.v1.Peer/Leave", aNode, `{"nodeId": $stoppedNode, "incarnation": 1}`},
	{"/leat.v1.Peer/ConfirmDeletion", aNode, `{"nodeId": 2, "topicIds": [1]}`},
	{"/leat.v1.Peer/GetModule", aNode, `{"name": "keep", "withWasm": true}`},
	{"/leat.v1.Peer/SyncTokens", aNode, `{}`},
	{"/leat.v1.Peer/SyncTasks", aNode, `{"held": [1]}`},
	{"/leat.v1.Peer/ReportTasks", aNode, `{}`},
	{"/leat.v1.Peer/SyncDefinitions", aNode, `{"kind": "idle"}`},
	{"/leat.v1.Replication/Link", aNode, `{}`},
	{"/leat.sc.v1.RaftService/Call", aNode, `{"clusterId": "$cluster", "to": "$voter", "command": "COMMAND_REQUEST_PRE_VOTE", "request": "ga9Qcm90b2NvbFZlcnNpb24D"}`},

	{"GET /healthz", everyone, `/healthz`},
	{"GET /readyz", everyone, `/readyz`},
	{"GET /{$}", everyone, `/`},
	{"GET /dashboard/{file}", everyone, `/dashboard/app.js`},
	{"GET /dashboard/api/{view}", anyToken, `/dashboard/api/cluster`},
	{"GET /dashboard/api/{view}", anyToken, `/dashboard/api/topics`},
	{"GET /dashboard/api/{view}", anyToken, `/dashboard/api/consumers`},
	{"GET /dashboard/api/{view}", anyToken, `/dashboard/api/schemas`},
	{"GET /dashboard/api/{view}", anyToken, `/dashboard/api/agents`},
	{"GET /dashboard/api/{view}", readers | writers, `/dashboard/api/topic?name=t`},
	{"GET /dashboard/api/{view}", readers, `/dashboard/api/tail?name=t&partition=0&records=1`},
	{"GET /dashboard/api/{view}", admins, `/dashboard/api/connectors`},
	{"GET /metrics", anyToken, `/metrics`},
	{"GET /debug/pprof/{name}", admins, `/debug/pprof/threadcreate`},

	{"GET /", readers | writers | elsewhere, `/`},
	{"GET /agents/{node...}", readers, `/agents/t?lane=v`},

	{"GET /openapi.yaml", anyToken, `/openapi.yaml`},
	{"POST /topics/{topic}/records", writers, `/topics/t/records "a"`},
	{"POST /topics/{topic}/records", writers, `/topics/t/records?smartmodule=keep "a"`},
	{"GET /topics/{topic}/records", readers, `/topics/t/records?from=beginning`},
	{"GET /topics/{topic}/records", readers, `/topics/t/records?consumer=$name&smartmodule=keep`},
	{"POST /topics/{topic}/consumers/{consumer}", readers, `/topics/t/consumers/$name?from=end`},
	{"POST /topics/{topic}/groups/{group}/records", readers, `/topics/t/groups/$name/records`},

	{"GET /subjects", anyToken, `/subjects`},
	{"POST /subjects/{subject}", anyToken, `/subjects/t-value {"schema": "\"int\""}`},
	{"DELETE /subjects/{subject}", admins, `/subjects/$subject`},
	{"GET /subjects/{subject}/versions", anyToken, `/subjects/t-value/versions`},
	{"POST /subjects/{subject}/versions", writers, `/subjects/t-value/versions {"schema": "\"int\""}`},
	{"GET /subjects/{subject}/versions/{version}", anyToken, `/subjects/t-value/versions/1`},
	{"DELETE /subjects/{subject}/versions/{version}", admins, `/subjects/$subject/versions/1`},
	{"GET /subjects/{subject}/versions/{version}/schema", anyToken, `/subjects/t-value/versions/1/schema`},
	{"GET /subjects/{subject}/versions/{version}/referencedby", anyToken, `/subjects/t-value/versions/1/referencedby`},
	{"GET /schemas", anyToken, `/schemas`},
	{"GET /schemas/types", anyToken, `/schemas/types`},
	{"GET /schemas/ids/{id}", anyToken, `/schemas/ids/1`},
	{"GET /schemas/ids/{id}/schema", anyToken, `/schemas/ids/1/schema`},
	{"GET /schemas/ids/{id}/subjects", anyToken, `/schemas/ids/1/subjects`},
	{"GET /schemas/ids/{id}/versions", anyToken, `/schemas/ids/1/versions`},
	{"POST /compatibility/subjects/{subject}/versions", anyToken, `/compatibility/subjects/t-value/versions {"schema": "\"int\""}`},
	{"POST /compatibility/subjects/{subject}/versions/{version}", anyToken, `/compatibility/subjects/t-value/versions/1 {"schema": "\"int\""}`},
	{"GET /config", anyToken, `/config`},
	{"PUT /config", admins, `/config {"compatibility": "FULL"}`},
	{"DELETE /config", admins, `/config`},
	{"GET /config/{subject}", anyToken, `/config/t-value?defaultToGlobal=true`},
	{"PUT /config/{subject}", admins, `/config/t-value {"compatibility": "FULL"}`},
	{"DELETE /config/{subject}", admins, `/config/$subject`},
	{"GET /mode", anyToken, `/mode`},
	{"PUT /mode", admins, `/mode {"mode": "READWRITE"}`},
	{"GET /mode/{subject}", anyToken, `/mode/t-value?defaultToGlobal=true`},
	{"PUT /mode/{subject}", admins, `/mode/t-value {"mode": "READWRITE"}`},
	{"DELETE /mode/{subject}", admins, `/mode/$subject`},
	{"GET /contexts", anyToken, `/contexts`},
}

type accessRow struct {
	operation string
	allowed   audience
	request   string
}

// An audience is a set of callers.
type audience uint

const (
	noToken audience = 1 << iota
	wrongToken
	revokedToken
	readOnly  // of the topics t*
	writeOnly // of the topics t*
	elsewhere // reads and writes another topic
	monitor
	admins
	aNode // shows a node's certificate and no token, which gets it nothing from a service
	// byID marks a request that has only a topic's ID. To a caller from elsewhere the topic is not there.
	byID
	// inUse marks a step of a restore, which even those with the right cannot take in a cluster that is in use.
	inUse

	readers  = readOnly | admins
	writers  = writeOnly | admins
	anyToken = readOnly | writeOnly | elsewhere | monitor | admins
	everyone = noToken | wrongToken | revokedToken | anyToken | aNode
)

// want returns the reason for which a caller is refused, or nil.
func (r accessRow) want(who audience) error {
	switch {
	case r.allowed&who != 0 && r.allowed&inUse != 0:
		return wire.Invalid
	case r.allowed&who != 0:
		return nil
	case anyToken&who == 0:
		return wire.Unauthenticated
	case who == elsewhere && r.allowed&byID != 0:
		return wire.NotLeader
	default:
		return wire.Denied
	}
}

func TestEveryRPCAndRouteAdmitsOnlyThoseWithTheRight(t *testing.T) {
	t.Parallel()
	s := newAccessSite(t)

	served := slices.Concat(s.controller.Operations(), s.unit.Operations())
	slices.Sort(served)
	for _, operation := range slices.Compact(served) {
		if !slices.ContainsFunc(accessTable, func(r accessRow) bool { return r.operation == operation }) {
			t.Errorf("%s has no row in accessTable", operation)
		}
	}

	for _, row := range accessTable {
		var calls sync.WaitGroup
		requests := make([]string, len(s.callers))
		for i := range requests {
			requests[i] = s.fill(row.request)
		}
		for i, caller := range s.callers {
			if strings.Contains(row.request, "$version") { // each success changes that
				calls.Wait()
				requests[i] = s.fill(row.request)
			}
			calls.Go(func() {
				err := s.call(caller, row.operation, requests[i])
				if want := row.want(caller.who); !errors.Is(err, want) {
					t.Errorf("%s %s: %s got %v, want %v", row.operation, row.request, caller.name, err, want)
				} else if err != nil && strings.Contains(err.Error(), "leat_") {
					t.Errorf("%s: %s got an error with a token: %v", row.operation, caller.name, err)
				}
			})
		}
		calls.Wait()
	}
	s.wantNoTokenKept()
}
