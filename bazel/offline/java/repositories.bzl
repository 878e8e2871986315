"""No Java dependencies or toolchains."""

def rules_java_dependencies():
    pass

def rules_java_toolchains():
    pass
