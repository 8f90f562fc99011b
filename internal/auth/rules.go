package auth

import (
	"context"

	"github.com/leatstream/leat/internal/wire"
)

// rules has what a caller needs to reach each RPC, by its full method name, and each
// HTTP route, by its pattern. A node with credentials refuses whatever is not here.
// An action on a topic is needed for some topic; the handler asks about the one it is given.
var rules = map[string]Action{
	"/grpc.health.v1.Health/Check": Probe,
	"/grpc.health.v1.Health/List":  Probe,
	"/grpc.health.v1.Health/Watch": Probe,

	"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo":      Inspect,
	"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": Inspect,

	"/leat.v1.Admin/ListNodes":           Inspect,
	"/leat.v1.Admin/CheckHealth":         Inspect,
	"/leat.v1.Admin/DrainNode":           Manage,
	"/leat.v1.Admin/RemoveNode":          Manage,
	"/leat.v1.Admin/ReplaceNode":         Manage,
	"/leat.v1.Admin/CreateTopic":         Manage,
	"/leat.v1.Admin/DescribeTopic":       Describe,
	"/leat.v1.Admin/ListTopics":          Inspect,
	"/leat.v1.Admin/ListPartitions":      Inspect,
	"/leat.v1.Admin/AlterTopic":          Manage,
	"/leat.v1.Admin/AddPartitions":       Manage,
	"/leat.v1.Admin/DeleteTopic":         Manage,
	"/leat.v1.Admin/MovePartition":       Manage,
	"/leat.v1.Admin/RebalancePartitions": Manage,
	"/leat.v1.Admin/ElectLeader":         Manage,
	"/leat.v1.Admin/CreateModule":        Manage,
	"/leat.v1.Admin/DescribeModule":      Inspect,
	"/leat.v1.Admin/ListModules":         Inspect,
	"/leat.v1.Admin/DeleteModule":        Manage,
	"/leat.v1.Admin/JoinConsumer":        Read,
	"/leat.v1.Admin/Heartbeat":           Read,
	"/leat.v1.Admin/DescribePositions":   Read,
	"/leat.v1.Admin/CommitPositions":     Read,
	"/leat.v1.Admin/LeaveConsumer":       Read,
	"/leat.v1.Admin/ListConsumers":       Inspect,
	"/leat.v1.Admin/ResetConsumer":       Read,
	"/leat.v1.Admin/DeleteConsumer":      Read,
	"/leat.v1.Admin/CreateToken":         Manage,
	"/leat.v1.Admin/ListTokens":          Manage,
	"/leat.v1.Admin/RevokeToken":         Manage,
	"/leat.v1.Admin/CreateTask":          Manage,
	"/leat.v1.Admin/UpdateTask":          Manage,
	"/leat.v1.Admin/DescribeTask":        Manage,
	"/leat.v1.Admin/ListTasks":           Manage,
	"/leat.v1.Admin/ListTaskLines":       Manage,
	"/leat.v1.Admin/DeleteTask":          Manage,
	"/leat.v1.Admin/CreateDefinitions":   Manage,
	"/leat.v1.Admin/DeleteDefinition":    Manage,
	"/leat.v1.Admin/ListDefinitions":     Inspect,
	"/leat.v1.Admin/SetSecret":           Manage,
	"/leat.v1.Admin/ListSecrets":         Manage,
	"/leat.v1.Admin/DeleteSecret":        Manage,

	"/leat.v1.Admin/RegisterSchema":         Write,
	"/leat.v1.Admin/CheckSchema":            Inspect,
	"/leat.v1.Admin/DescribeSchema":         Inspect,
	"/leat.v1.Admin/DescribeRegistration":   Inspect,
	"/leat.v1.Admin/ListSchemaVersions":     Inspect,
	"/leat.v1.Admin/DeleteSchemaVersions":   Manage,
	"/leat.v1.Admin/DescribeSchemaSettings": Inspect,
	"/leat.v1.Admin/AlterSchemaSettings":    Manage,

	"/leat.v1.Admin/ExportMetadata":  Manage,
	"/leat.v1.Admin/BeginRestore":    Manage,
	"/leat.v1.Admin/RestoreMetadata": Manage,
	"/leat.v1.Admin/FinishRestore":   Manage,
	"/leat.v1.Data/ExportLog":        Manage,
	"/leat.v1.Data/ImportLog":        Manage,

	// These two refuse each batch or subscription, so a producer knows that nothing was stored.
	"/leat.v1.Data/Produce":     Describe,
	"/leat.v1.Data/Consume":     Describe,
	"/leat.v1.Data/ListOffsets": Describe,
	"/leat.v1.Data/Truncate":    Manage,

	"/leat.v1.Records/Send":        Write,
	"/leat.v1.Records/SendStream":  Write,
	"/leat.v1.Records/NewProducer": Write,
	"/leat.v1.Records/Fetch":       Read,
	"/leat.v1.Records/Subscribe":   Read,
	"/leat.v1.Records/Commit":      Read,

	"/leat.v1.Presence/Pulse":        Peer,
	"/leat.v1.Peer/Register":         Peer,
	"/leat.v1.Peer/ReportLogs":       Peer,
	"/leat.v1.Peer/WatchAssignments": Peer,
	"/leat.v1.Peer/ChangePartitions": Peer,
	"/leat.v1.Peer/Leave":            Peer,
	"/leat.v1.Peer/ConfirmDeletion":  Peer,
	"/leat.v1.Peer/GetModule":        Peer,
	"/leat.v1.Peer/SyncTokens":       Peer,
	"/leat.v1.Peer/SyncTasks":        Peer,
	"/leat.v1.Peer/ReportTasks":      Peer,
	"/leat.v1.Peer/SyncDefinitions":  Peer,
	"/leat.v1.Replication/Link":      Peer,
	"/leat.sc.v1.RaftService/Call":   Peer,

	"GET /healthz": Probe,
	"GET /readyz":  Probe,

	"GET /{$}":                  Probe, // the dashboard's page and files, which hold no data
	"GET /dashboard/{file}":     Probe,
	"GET /dashboard/api/{view}": Inspect, // each view is made with the caller's rights

	"GET /metrics":            Inspect, // it shows each caller the series that it may see
	"GET /debug/pprof/{name}": Manage,

	"GET /openapi.yaml":                           Inspect,
	"POST /topics/{topic}/records":                Write,
	"GET /topics/{topic}/records":                 Read,
	"POST /topics/{topic}/consumers/{consumer}":   Read,
	"POST /topics/{topic}/groups/{group}/records": Read,

	"GET /":                 Describe, // the upgrade to WARP, which asks about each lane
	"GET /agents/{node...}": Read,

	"GET /subjects":                                             Inspect,
	"POST /subjects/{subject}":                                  Inspect,
	"DELETE /subjects/{subject}":                                Manage,
	"GET /subjects/{subject}/versions":                          Inspect,
	"POST /subjects/{subject}/versions":                         Write,
	"GET /subjects/{subject}/versions/{version}":                Inspect,
	"DELETE /subjects/{subject}/versions/{version}":             Manage,
	"GET /subjects/{subject}/versions/{version}/schema":         Inspect,
	"GET /subjects/{subject}/versions/{version}/referencedby":   Inspect,
	"GET /schemas":                                              Inspect,
	"GET /schemas/types":                                        Inspect,
	"GET /schemas/ids/{id}":                                     Inspect,
	"GET /schemas/ids/{id}/schema":                              Inspect,
	"GET /schemas/ids/{id}/subjects":                            Inspect,
	"GET /schemas/ids/{id}/versions":                            Inspect,
	"POST /compatibility/subjects/{subject}/versions":           Inspect,
	"POST /compatibility/subjects/{subject}/versions/{version}": Inspect,
	"GET /config":                                               Inspect,
	"PUT /config":                                               Manage,
	"DELETE /config":                                            Manage,
	"GET /config/{subject}":                                     Inspect,
	"PUT /config/{subject}":                                     Manage,
	"DELETE /config/{subject}":                                  Manage,
	"GET /mode":                                                 Inspect,
	"PUT /mode":                                                 Manage,
	"GET /mode/{subject}":                                       Inspect,
	"PUT /mode/{subject}":                                       Manage,
	"DELETE /mode/{subject}":                                    Manage,
	"GET /contexts":                                             Inspect,
}

// Needs returns the action that an RPC or route stands for, or "" if it has no rule.
func Needs(operation string) Action { return rules[operation] }

// AuthorizeOperation returns a wire.Denied error unless a rule lets the caller reach
// an RPC or route.
func AuthorizeOperation(ctx context.Context, operation string) error {
	action, ok := rules[operation]
	if !ok {
		return wire.Denied.Errorf("no rule lets anyone call %.200q on this node, which may be older than the client", operation)
	}
	return AuthorizeAny(ctx, action)
}
