# One image for the web server, the workers and beat. See docs/deployment.md.

FROM python:3.14-slim AS build
RUN python -m venv /opt/tagsite
WORKDIR /source
# The libraries first, so that a change to the code does not install them again.
COPY requirements.txt requirements-cluster.txt constraints.txt ./
RUN /opt/tagsite/bin/pip install --no-cache-dir \
    -c constraints.txt -r requirements.txt -r requirements-cluster.txt
COPY . .
RUN /opt/tagsite/bin/pip install --no-cache-dir --no-deps .

FROM python:3.14-slim
COPY --from=build /opt/tagsite /opt/tagsite
RUN useradd --system --create-home --home-dir /var/lib/tagsite tagsite
USER tagsite
WORKDIR /var/lib/tagsite
ENV PATH=/opt/tagsite/bin:$PATH TAGSITE_HOME=/var/lib/tagsite TAGSITE_LOG_FORMAT=json WEB_CONCURRENCY=4
# Compiled now, or every new web container would compile before its first answer.
RUN NUMBA_CACHE_DIR=$TAGSITE_HOME/compiled python -c \
    "from recommender import fit; from recommender.datasets import starter; fit('blend', starter.generate())"
EXPOSE 8000
# Connections stay open past Caddy's two minutes, so that it never posts into one that is closing.
CMD ["gunicorn", "tagsite.wsgi", "--bind=0.0.0.0:8000", "--preload", "--threads=8", \
    "--worker-class=tagsite.deployment.web_worker.Worker", \
    "--keep-alive=130", "--no-control-socket", "--log-level=warning"]
