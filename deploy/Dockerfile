# From the repository's root: docker build -f deploy/Dockerfile -t reach .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
      -ldflags "-s -w -X github.com/agent-reach/reach/internal/version.stamp=$VERSION" \
      -o /out/bin/ ./cmd/reach ./cmd/reachlet ./deploy/echo
# A new volume takes the owner of the folder that it is mounted on, so each mount point must be in the image.
WORKDIR /out/state/reach
WORKDIR /out/demo/federation
RUN mkdir admin echo us-1 us-2 us-3 eu-1 eu-2 eu-3

FROM scratch AS base
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /
COPY --from=build /out/bin/reach /out/bin/reachlet /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/state/ /var/lib/
ENV PATH=/usr/local/bin
USER 65532:65532
WORKDIR /var/lib/reach
ENTRYPOINT ["reach"]

# What the Compose examples run.
FROM base AS demo
COPY --from=build /out/bin/echo /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/demo/ /

FROM base
EXPOSE 8080 7000 7946 7946/udp 7443/udp 9090
HEALTHCHECK --interval=5s --timeout=5s --start-period=1m CMD ["reach", "probe"]
CMD ["hub", "--config", "/var/lib/reach/hub.yaml"]
