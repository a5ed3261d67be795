"""An operator that has only a prototype can be built and saved, but not run. First:

gen_esb --proto=examples/es/custom --module_name=custom --output_dir=build --wheel_dir=build
pip install build/es_custom-1.0.0-py3-none-any.whl
"""

from ge.es.custom import Blend

from ge.es import GraphBuilder
from ge.graph import Graph

builder = GraphBuilder("blend")
x = builder.create_input(0, shape=[2])
y, count = Blend(x, 1.5, share=0.25)
builder.build_and_reset([y, count]).save_to_air("blend_python.air")

graph = Graph()
graph.load_from_air("blend_python.air")
print(graph)
assert graph.find_node_by_name(y.name).get_attr("share") == 0.25
print("saved blend_python.air, and it loads as expected")
