#!/usr/bin/env bash
# Fills fuzz/corpus from the test fixtures. Then: cargo +nightly fuzz run TARGET -- -max_total_time=600
set -euo pipefail
cd "$(dirname "$0")"
fixtures=../tests/weights

# seed TARGET PATTERN [SUFFIX]: each matching file, followed by its companion with that suffix.
seed() {
  mkdir -p "corpus/$1"
  find "$fixtures" -name "$2" ! -name '*expected.json' -size -24k | while read -r file; do
    companion=${file%.*}.${3:-}
    {
      cat "$file"
      if [[ -f $companion ]]; then printf '<next file>' && cat "$companion"; fi
    } >"corpus/$1/$(cksum <"$file" | tr ' ' -)"
  done
}

seed pdiparams '*.pdiparams' pdmodel
seed pdiparams '*.pdmodel'
seed json_tensors '*.json' pdiparams
seed pickle '*.pdparams'
seed pickle '*.pdopt'
seed tf_checkpoint '*.index' data-00000-of-00001
seed tf_checkpoint '*.ckpt'
seed tf_graph '*.pb'
seed onnx '*.onnx'
seed tvm '*.params' json
seed npy '*.npy'
seed npz '*.npz'
seed safetensors '*.safetensors'

fixtures=../tests
seed migrate_program '*.pdmodel'
seed migrate_json 'model.json'
