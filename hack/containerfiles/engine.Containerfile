# vLLM and the Spyre plugin for the CPU, started as Red Hat's image starts them. The context is the
# site-packages folder of hack/engine.py, with the stand-ins of card/.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
RUN python3 -m venv --without-pip /opt/engine \
    && printf '%s\n' '#!/opt/engine/bin/python3' 'from vllm.entrypoints.cli.main import main' \
        'if __name__ == "__main__": main()' >/opt/engine/bin/vllm \
    && chmod 755 /opt/engine/bin/vllm \
    && install -d -o 2000 -g 0 -m 775 /home/engine
COPY . /opt/engine/lib/python3.11/site-packages
COPY ibm-aiu-setup.sh /etc/profile.d/
# What IBM's image sets as well. Choosing the CPU is left to whoever starts it.
ENV PATH=/opt/engine/bin:$PATH HOME=/home/engine USER=engine \
    VLLM_PLUGINS=sendnn_inference MASTER_ADDR=127.0.0.1 MASTER_PORT=12355
# For a small machine with no way out.
ENV SENDNN_INFERENCE_NUM_CPUS=1 OMP_NUM_THREADS=1 VLLM_WORKER_MULTIPROC_METHOD=fork \
    VLLM_HOST_IP=127.0.0.1 GLOO_SOCKET_IFNAME=lo VLLM_NO_USAGE_STATS=1 HF_HUB_DISABLE_TELEMETRY=1
# vLLM imports itself in one more process to inspect a model's class, unless VLLM_CACHE_ROOT has the result.
RUN CARDS_ARE_SET_UP=1 VLLM_PLUGINS= VLLM_CACHE_ROOT=/opt/engine/cache HOME=/tmp python3 -c \
        'from vllm import ModelRegistry; [ModelRegistry.models[f"{each}ForCausalLM"].inspect_model_cls() for each in ("Granite", "Llama")]' \
    && chmod -R a+rwX /opt/engine/cache
USER 2000:0
WORKDIR /home/engine
ENTRYPOINT ["/bin/bash", "-c", \
    "source /etc/profile.d/ibm-aiu-setup.sh && exec python3 -m vllm.entrypoints.openai.api_server \"$@\"", "--"]
