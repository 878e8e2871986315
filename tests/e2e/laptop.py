"""Runs the commands that people run by hand, and sets the stage for them."""

import json

from expected import target_for
from scene import stored_history
from testbed.recommender import run_snug
from testbed.units import GI

MEMORY = target_for(GI)


def published(scene, name, container, cpu="587m", **workload):
    """A workload with the checkpoint and status that a week of 500m and 1Gi leaves."""
    result = scene.workload(name, container, **workload)
    scene.store(name, stored_history(GI))
    scene.publish(result, cpu=cpu, memory=str(MEMORY))
    return result


def run(*args, code=0, **options):
    done = run_snug(*args, seconds=120, **options)
    assert done.returncode == code, done.stderr
    return done


def snug(scene, command, *args, account=None, env=None, **options):
    """In the scene's namespace, as the administrator unless an `account` is given."""
    plane = scene.plane
    kubeconfig = plane.kubeconfig({"token": account.token}) if account else plane.admin_kubeconfig
    env = {"KUBECONFIG": str(kubeconfig)} | (env or {})
    return run(command, "-n", scene.name, *args, env=env, **options)


def doctor(scene, *flags, code=0, recommender=None, **options):
    """The checks by name."""
    name = (recommender or scene.account).user.removeprefix("system:serviceaccount:")
    done = snug(
        scene, "doctor", "-ojson", f"--service-account={name}", *flags, code=code, **options
    )
    return {check["name"]: check for check in json.loads(done.stdout)["checks"]}
