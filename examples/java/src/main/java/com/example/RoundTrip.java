package com.example;

import com.google.protobuf.ByteString;
import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.TlsChannelCredentials;
import io.grpc.stub.MetadataUtils;
import io.leat.v1.CommitRequest;
import io.leat.v1.ConsumerRecord;
import io.leat.v1.ProducerRecord;
import io.leat.v1.ReadRequest;
import io.leat.v1.ReadResponse;
import io.leat.v1.RecordsGrpc;
import io.leat.v1.SendRequest;
import java.io.File;
import java.io.IOException;
import java.util.List;

/**
 * Stores some values, then prints all that the consumer "java" has not read yet.
 *
 * <pre>mvn -q compile exec:java -Dexec.args='TOPIC VALUE...'</pre>
 */
public final class RoundTrip {
    private RoundTrip() {}

    public static void main(String[] arguments) throws IOException {
        ManagedChannel channel = connect();
        try {
            RecordsGrpc.RecordsBlockingStub records = RecordsGrpc.newBlockingStub(channel);
            produce(records, arguments[0], List.of(arguments).subList(1, arguments.length));
            consume(records, arguments[0]);
        } finally {
            channel.shutdownNow();
        }
    }

    private static void produce(RecordsGrpc.RecordsBlockingStub records, String topic, List<String> values) {
        SendRequest.Builder request = SendRequest.newBuilder().setTopic(topic);
        for (String value : values) {
            request.addRecords(ProducerRecord.newBuilder().setValue(ByteString.copyFromUtf8(value)));
        }
        records.send(request.build());
    }

    private static void consume(RecordsGrpc.RecordsBlockingStub records, String topic) {
        ReadRequest request = ReadRequest.newBuilder().setTopic(topic).setConsumer("java").build();
        ReadResponse reply;
        do {
            reply = records.fetch(request);
            for (ConsumerRecord record : reply.getRecordsList()) {
                System.out.println(record.getValue().toStringUtf8());
            }
            records.commit(CommitRequest.newBuilder().setCursor(reply.getCursor()).build());
        } while (!reply.getAtEnd());
    }

    /** Goes by LEAT_CLUSTER, LEAT_TOKEN and LEAT_CA_CERT, as leat's own clients do. */
    private static ManagedChannel connect() throws IOException {
        String address = System.getenv().getOrDefault("LEAT_CLUSTER", "127.0.0.1:9003").split(",")[0];
        String token = System.getenv().getOrDefault("LEAT_TOKEN", "").strip();
        String caFile = System.getenv().getOrDefault("LEAT_CA_CERT", "");

        ChannelCredentials credentials = InsecureChannelCredentials.create();
        Metadata headers = new Metadata();
        if (!token.isEmpty()) {
            credentials = TlsChannelCredentials.create();
            headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + token);
        }
        if (!caFile.isEmpty()) {
            credentials = TlsChannelCredentials.newBuilder().trustManager(new File(caFile)).build();
        }
        return Grpc.newChannelBuilder(address, credentials)
                .intercept(MetadataUtils.newAttachHeadersInterceptor(headers))
                .build();
    }
}
