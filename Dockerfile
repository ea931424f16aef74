# One image for the scheduler, the webhook and the agent: the same as scripts/image writes.
FROM debian:12 AS build
COPY . /kerf
RUN /kerf/scripts/image

FROM scratch
COPY --from=build /kerf/build/image/ /
ENV PATH=/usr/bin
USER 65532:65532
ENTRYPOINT ["kerf"]
