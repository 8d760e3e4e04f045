# `vagrant up` boots a Debian VM that serves a built-in recommender on http://127.0.0.1:8080/.
#
#   NEWSARENA_VM_CORES=2 NEWSARENA_VM_MEMORY_MB=2048 NEWSARENA_VM_PORT=9000 vagrant up
#
# docs/hardware.md lists every setting. The definition lives in the package, so that an installed newsarena
# boots the same VM.
load File.expand_path("runner/hosts/vm/Vagrantfile", __dir__)
