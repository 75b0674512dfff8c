# shellcheck shell=bash disable=SC2034
# The places and addresses of one cluster instance, and how its scripts start and await things.

here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
root=$(readlink -f "$here/../..")
# shellcheck source=../../tools/env.sh
source "$root/tools/env.sh"

dir=$(readlink -m "${CLUSTER_DIR:-/var/tmp/portico-cluster}")
programs=$PORTICO_TOOLS/cluster
site_ip=172.30.0.1
cluster_ips=10.96.0.0/16
balancer_ips=172.31.0.0/16
pause_image=localhost/pause:1
export CLUSTER_DIR=$dir KUBECONFIG=$dir/kubeconfig PATH=$programs/bin:$PATH:/usr/sbin:/sbin

node_ip() { echo "172.30.0.1$1"; }
pod_range() { echo "10.244.$1.0/24"; }

fail() {
  echo "cluster: $*" >&2
  exit 1
}

# daemon LOG COMMAND...
daemon() { "${@:2}" >"$dir/log/$1.log" 2>&1 & }

# retry SECONDS COMMAND...
retry() {
  local deadline=$((SECONDS + $1))
  until ("${@:2}") >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "timed out on '${*:2}'; see $dir/log"
    sleep 0.5
  done
}
