#!/usr/bin/env bash
# Runs Windows' own Python on this checkout, under Wine: `tools/wine.sh FOLDER -m pytest ...`.
# The first call fills FOLDER, which takes 1.5 GB. It needs wine, micromamba and pip.
set -euo pipefail
folder=$(realpath -m "$1") && shift
cd "$(dirname "$0")/.."
# Wine 8's own C library lacks functions that NumPy calls, so Microsoft's is used.
export WINEPREFIX=$folder/wine WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe=;ucrtbase=n,b"
if [ ! -e "$folder/ready" ]; then
  CONDA_OVERRIDE_WIN=10 micromamba create -yq -p "$folder/winpy" --platform win-64 -c conda-forge python=3.12
  rm "$folder/winpy/DLLs/_wmi.pyd" # optional, and it crashes Wine 8
  # Later releases of typer need a library that Wine 8 lacks.
  pip install -q --target "$folder/winpy/Lib/site-packages" --platform win_amd64 --python-version 3.12 \
    --only-binary=:all: "click<8.3" colorama expecttest google-re2 hypothesis llvmlite ml_dtypes numpy \
    onnx onnxruntime platformdirs protobuf pytest rich scipy typer==0.19.2
  wine winecfg -v win10
  touch "$folder/ready"
fi
PYTHONPATH=Z:$PWD/src wine "$folder/winpy/python.exe" "$@" </dev/null 2>&1 | cat
