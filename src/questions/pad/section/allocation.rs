//! How to allocate the padded matrix, as code to copy.

use crate::record::{Advice, Description};

/// An element's size, with its type in C++ and in PyTorch.
const TYPES: [(u64, &str, &str); 5] = [
    (1, "uint8_t", "uint8"),
    (2, "half", "float16"),
    (4, "float", "float32"),
    (8, "double", "float64"),
    (16, "double2", "complex128"),
];

pub fn code(device: &Description, pitch: u64, element: u64, advice: Advice) -> String {
    let fits = |own: &&(u64, _, _)| own.0 == element && pitch.is_multiple_of(own.0);
    let &(size, in_cpp, in_torch) = TYPES.iter().find(fits).unwrap_or(&TYPES[0]);
    let (columns, ld) = (pitch / size, pitch.saturating_add(advice.pad) / size);
    let (runtime, malloc) = match device.target.starts_with("sm_") {
        true => ("CUDA", "cudaMalloc"),
        false => ("HIP", "hipMalloc"),
    };
    format!(
        "// {runtime}: index it as matrix[row * {ld} + column], and give libraries {ld} as the leading dimension\n\
         {in_cpp} *matrix;\n\
         {malloc}(&matrix, sizeof({in_cpp}) * {ld} * rows);\n\
         # PyTorch: a view with a stride of {ld}, which contiguous() would undo\n\
         matrix = torch.empty(rows, {ld}, dtype=torch.{in_torch}, device=\"cuda\")[:, :{columns}]"
    )
}
