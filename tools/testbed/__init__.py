"""A real Kubernetes control plane on loopback, for the demo, the tests and the benchmarks.

    with ControlPlane() as plane:
        metrics = MetricsServer(plane)
        shop = Namespace(plane.api, "shop")
        web = shop.workload("web")
        with Recommender(plane, "--recommender-interval=100ms") as snug:
            metrics.play(steady(web.pods, start, end, cores=0.5, memory=GI))
            print(wait_for("a recommendation", lambda: shop.recommendations("web")))

There is no kubelet and no controller manager: callers create pods and write their statuses.
`testbed.node` adds both.
Run it under tools/env, with tools/ on PYTHONPATH.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
