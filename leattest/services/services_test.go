package services_test

import (
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	"github.com/leatstream/leat/leattest"
	"github.com/leatstream/leat/leattest/services"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

func TestWhatHTTPStoresTheRecordsServiceFetches(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster := leattest.Start(t, services.All(), leattest.Secure())
	check(cluster.Client().Admin().CreateTopic(t.Context(), "orders"))

	request, err := http.NewRequest(http.MethodPost, "https://"+cluster.HTTPAddr()+"/topics/orders/records", strings.NewReader("tea"))
	check(err)
	request.Header.Set("Authorization", "Bearer "+cluster.Token())
	response, err := (&http.Transport{TLSClientConfig: cluster.TLS()}).RoundTrip(request)
	check(err)
	check(response.Body.Close())

	conn, err := grpc.NewClient(cluster.Addr(), grpc.WithTransportCredentials(credentials.NewTLS(cluster.TLS())))
	check(err)
	defer conn.Close()
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+cluster.Token())
	reply, err := leatv1.NewRecordsClient(conn).Fetch(ctx, &leatv1.ReadRequest{Topic: "orders"})
	check(err)
	if got := reply.GetRecords(); len(got) != 1 || string(got[0].GetValue()) != "tea" {
		t.Errorf("after %s, got %v", response.Status, got)
	}
}
