# SPDX-License-Identifier: MIT
# Builds dumps. Pid 2001 is on host2, and its pid is also its endpoint's id and
# the number by which each peer knows it.

def hex: def digits: if . < 16 then "" else (. / 16 | floor | digits) end +
	(. - (. / 16 | floor) * 16 | "0123456789abcdef"[. : . + 1]); "0x" + digits;
def host_of: if . < 2000 then 1 else . / 1000 | floor end;

def entry($queue; $operation; $waits_for; $peer; $tag):
	{$queue, $operation, $waits_for, class: "tagged", tag: ($tag | hex),
	 length: 8, age_ms: 40000, place: "kernel"} + if $peer then {$peer} else {} end;
def recv($peer; $tag): entry("posted"; "recv"; "message"; $peer; $tag);
def held($peer; $tag): entry("unexpected"; "send"; "receive"; $peer; $tag);
def send($peer; $tag; $waits_for): entry("unfinished"; "send"; $waits_for; $peer; $tag);
def long($peer; $tag): send($peer; $tag; "receive") + {length: 1048576};

def peer($pid): {number: $pid, id: $pid, incarnation: ($pid | host_of | hex),
	address: "10.0.0.\($pid | host_of)", state: "open"};
def process($pid; $entries):
	{id: $pid, $pid, incarnation: ($pid | host_of | hex), command: "app",
	 cgroup: "/job", state: "waiting", $entries,
	 peers: [$entries[].peer // empty] | unique | map(peer(.))};
def idle($pid): process($pid; []) + {state: "running"};
def knowing($peer): .peers += [$peer];

# Rank 3 is pid 1003, or 2003 on host2.
def rank($pid; $entries): process($pid; $entries) +
	{mpi: "openmpi", rank: ($pid % 1000), state: "running"};
def on_communicator($n; $tag): $n * pow(2; 34) + $tag;
def collective($tag): pow(2; 32) + $tag;
def barrier: collective(-16);

def dump($host; $endpoints):
	{format: "tagwire-dump", version: 1, time: "2026-01-31T12:00:00.000Z",
	 host: "host\($host)", incarnation: ($host | hex), links: [], $endpoints};
def dump($endpoints): dump(1; $endpoints);
