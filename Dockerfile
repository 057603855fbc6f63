FROM python:3.12-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv --without-pip /opt/venv
WORKDIR /src
# The dependencies come first, so that a change to the source does not fetch them again.
COPY pyproject.toml constraints.txt ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" >requirements.txt \
 && pip --python /opt/venv install --no-compile -c constraints.txt -r requirements.txt \
 && cd /opt/venv/lib/python*/site-packages \
 && find numba pandas pyarrow scipy -type d -name tests -prune -exec rm -r {} + \
 && rm -rf pyarrow/include pyarrow/src plotly/labextension
COPY README.md LICENSE ./
COPY services services
RUN pip --python /opt/venv install --no-compile --no-deps .

FROM build AS build-load
RUN pip --python /opt/venv install --no-compile -c constraints.txt ".[load]"

FROM redis:7.4-alpine AS redis
RUN chown redis:redis /data
USER redis

FROM python:3.12-slim AS runtime
RUN useradd --uid 10001 --create-home linkadapt && install -d -o linkadapt /data /cache
# Kernels are compiled on first use, for the CPU that runs them, and kept in /cache.
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 LINKADAPT_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/cache/numba PYTHONPYCACHEPREFIX=/cache/python
USER linkadapt
WORKDIR /data

FROM runtime AS load
COPY --from=build-load /opt/venv /opt/venv
COPY load/locustfile.py /opt/load/
CMD ["locust", "--locustfile", "/opt/load/locustfile.py"]

FROM runtime AS service
COPY --from=build /opt/venv /opt/venv
EXPOSE 8000 8001
VOLUME /data
CMD ["linkadapt", "controller", "--host", "0.0.0.0"]
