package node

import "slices"

// Operations lists what a running node serves: each RPC by its full method name, and
// each HTTP route by its pattern.
func (n *Node) Operations() []string {
	operations := slices.Clone(n.routes.patterns)
	for name, service := range n.server.GetServiceInfo() {
		for _, method := range service.Methods {
			operations = append(operations, "/"+name+"/"+method.Name)
		}
	}
	for method := range n.late.handlers.Range {
		operations = append(operations, method.(string))
	}
	slices.Sort(operations)
	return operations
}
