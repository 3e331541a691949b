# docker build -t adaptive .
# docker run --rm -v "$PWD:/work" -e OPENAI_API_KEY adaptive --severity high
FROM rust:1.95-bookworm AS build
COPY . /source
RUN cargo install --path /source --locked --root /built

FROM debian:bookworm-slim
# git is for `adaptive code --diff`.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 adaptive
COPY --from=build /built/bin/adaptive /usr/local/bin/adaptive
USER 1000
WORKDIR /work
ENTRYPOINT ["adaptive"]
