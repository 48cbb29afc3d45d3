"""A compute node's bootstrap. Scripts print to the console and to a stream; Chef prints only to its own stream."""

from coroner_sandbox import consoles
from coroner_sandbox.cluster_logs import Line
from coroner_sandbox.ec2.fleet import SELF


class Bootstrap:
    """Times are seconds from the launch."""

    def __init__(self, cluster, *, job=7, joins_after=None):
        self._cluster, self._fleet = cluster, cluster.world.fleet
        self.node = cluster.launch(cluster.world.now, job, joins_after=joins_after, output=consoles.hung_mount()[:1])
        self.run_chef(30, "init")

    def console(self, second, line):
        self._fleet.write(self.node.launched_at + second, self.node.id, f"{line}\r\n")

    def print(self, second, line):
        self.console(second, f"<13>Dec 25 10:{second // 60:02}:{second % 60:02} user-data: {line}")
        self._ship(second, "cloud-init-output", line)

    def run_chef(self, second, recipe):
        self.print(second, f"+ cinc-client --local-mode --override-runlist aws-parallelcluster-entrypoints::{recipe}")

    def mount(self, second, folder):
        self._ship(second, "chef-client", f"INFO: Processing mount[{folder}] action mount (site::storage line 3)")

    def reach_custom_action(self):
        self.print(100, "+ /opt/parallelcluster/scripts/fetch_and_run -postinstall")
        return self

    def time_out(self):
        self.print(2130, "Timed-out when bootstrapping instance")
        self._fleet.terminate(self.node.launched_at + 2140, self.node.id, code=SELF, last_words=consoles.shutdown())

    def _ship(self, second, log, line):
        self._cluster.ship([Line(self.node.launched_at + second, self.node.stream(log), line)])
