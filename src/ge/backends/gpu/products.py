from ge.loops.kernels import Plan


def prepare_products(plan: Plan) -> Plan:
    return plan
