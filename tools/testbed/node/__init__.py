"""A real node: a kubelet, containerd and a kernel in QEMU, under software emulation.

    with Node() as node:
        app = workload.container("memory=20", "wait", "memory=280", limit="100Mi")
        web = Deployment(node, "default", "web", containers=[app])
        web.resume()
        web.wait_until_running(restarts=1)
        print(web.kills())

The guest is slow, so keep to five pods at a time, and assert on order, never on time.
`tools/test node` installs what this needs, and makes the network namespace that it must run in.
"""
