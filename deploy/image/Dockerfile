# From the top of the checkout: docker build -f deploy/image/Dockerfile -t leat .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN go build -trimpath -ldflags="-s -w -X github.com/leatstream/leat/internal/version.packaged=$VERSION" -o /leat ./cmd/leat && \
    deploy/image/stage /leat /image && \
    chown 65532:65532 /image/var/lib/leat

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENV PATH=/usr/bin HOME=/var/lib/leat LEAT_DATA_DIR=/var/lib/leat/data
WORKDIR /var/lib/leat
VOLUME /var/lib/leat
EXPOSE 9001 9003
ENTRYPOINT ["leat"]
CMD ["server"]
