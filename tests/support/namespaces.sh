#!/usr/bin/env bash
# namespaces.sh link|node COMMAND...: runs COMMAND with mpirun on four nodes, each a network and a
# host name of its own, on a 100 Mbit/s switch. Either the link from node1 to node3 or all of node3
# runs at 20 Mbit/s. Start it inside new user, network and mount namespaces.
set -euo pipefail
PATH=$PATH:/usr/sbin

# mpirun calls this script in the place of ssh.
if [[ $1 == node[0-9] ]]; then
  node=$1
  shift
  exec ip netns exec "$node" unshare --uts sh -c "hostname $node; $*"
fi

slowed=$1
shift
limit() { tc -n "$1" qdisc replace dev "$2" root tbf rate "$3" burst 64k latency 500ms; }

mount -t tmpfs tmpfs /run
ip link set lo up
ip link add name switch type bridge
ip address add 10.0.0.254/24 dev switch
ip link set switch up
for i in 0 1 2 3; do
  ip netns add "node$i"
  ip link add name "port$i" type veth peer name eth0 netns "node$i"
  ip link set "port$i" master switch up
  ip -n "node$i" address add "10.0.0.1$i/24" dev eth0
  ip -n "node$i" link set eth0 up
  ip -n "node$i" link set lo up
  limit "node$i" eth0 100mbit
done

if [[ $slowed == node ]]; then
  limit node3 eth0 20mbit
else
  ip link add name cable netns node1 type veth peer name cable netns node3
  ip -n node1 link set cable up
  ip -n node3 link set cable up
  ip -n node1 route add 10.0.0.13 dev cable
  ip -n node3 route add 10.0.0.11 dev cable
  limit node1 cable 20mbit
fi

exec mpirun --host node0,node1,node2,node3 --bind-to none --mca btl self,tcp \
  --mca plm_rsh_agent "$(readlink -f "$0")" --mca plm_rsh_no_tree_spawn 1 "$@"
