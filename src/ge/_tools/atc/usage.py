"""The text of `atc --help`."""

USAGE = """\
usage: atc --name=value ...

Builds offline models (.om) for CPUs, with the flags of GE's atc.

  atc --model=net.onnx --framework=5 --output=net --input_shape="x:-1,3,224,224"
  atc --singleop=operators.json --output=op_models
  atc --mode=6 --om=net.om

What to do:
  --mode                 0 build (default); 1 --om to --json; 3 check the operators of --model;
                         5 a ge_proto text dump (--om) to --json; 6 describe --om
  --model, --framework   The model, and its kind: 1 for .air, 3 for TensorFlow, 5 for ONNX
  --singleop             A JSON list of operators, each to become a model
  --output               The file to write, less ".om"; with --singleop, a folder
  --om, --json           The source and the result of modes 1, 5 and 6
  --dump_mode            1: with --mode=1 and --framework, add inferred shapes
  --check_report         The report of mode 3 (default check_result.json)
  --display_model_info   1: describe each model that is built
  --log                  null (default), error, warning, info or debug

Shapes:
  --input_shape          "a:1,3,8,8;b:-1,1~64;scalar:", where -1 is any size and 1~64 a range.
                         A graph of TensorFlow is cut at the nodes that it names
  --input_shape_range    "a:[1~8,3,-1]", the older form of ranges
  --input_format         NCHW, NHWC, ND, NCDHW or NDHWC
  --dynamic_batch_size   "1,2,4": the only sizes that a first -1 may have
  --dynamic_image_size   "h,w;h,w": likewise, for a height and a width of -1
  --dynamic_dims         "d,d;d,d": likewise, for every -1 of --input_shape in order
  --jit_compile          0: build single operators for any sizes
  --shape_generalized_build_mode
                         shape_generalized: likewise, for those without a shape_range

Pictures:
  --insert_op_conf       An AIPP file. The input becomes uint8, and the model crops, converts and
                         normalises it. --input_shape is still what the network takes

Outputs and types:
  --out_nodes            "node:0;node:1", or tensor names of ONNX or TensorFlow
  --output_type          FP32, FP16, INT8 and so on; or "node:0:FP16;..."
  --input_fp16_nodes     "a;b": inputs that are fed as float16
  --precision_mode       force_fp16 rounds all to float16, and allow_mix_precision the weights
  --precision_mode_v2    fp16 and mixed_float16 likewise. By default the graph's types are kept
  --keep_dtype           A file that lists nodes which are not rounded

Passes, which ASCEND_GE_PY_PASS_PATH lists:
  --optimization_switch  "Name:on;Other:off"
  --fusion_switch_file   A file of such switches, with lower priority: one on each line, or JSON
  --export_compile_stat  0: do not write fusion_result.json, which counts what each pass did

The file and its code:
  --target               avx2, neon and so on, or several with commas (default: this CPU)
  --external_weight      1: a file for each weight, beside the model; 2: one file for all
  --oo_level             O1 turns fusion off (default O3)
  --disable_reuse_memory, --enable_single_stream
                         1 turns off the sharing of scratch memory, or parallel branches

Flags that only tune for Ascend, such as --soc_version, are accepted with a notice. Those that
would change results and are not implemented, such as --cal_conf, are refused."""
