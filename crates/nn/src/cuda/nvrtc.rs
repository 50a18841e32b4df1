//! Compiling CUDA C with the NVRTC that came with libtorch.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

use super::{check, credence_nvrtc_function};
use crate::{Error, Result};

type Program = *mut c_void;
type Strings = *const *const c_char;

/// Calls the function of NVRTC with this name and these parameter types, and gives its status.
macro_rules! call {
    ($name:expr, $($argument:expr => $type:ty),*) => {{
        let function: unsafe extern "C" fn($($type),*) -> c_int = std::mem::transmute(find($name)?);
        function($($argument),*)
    }};
}

/// The machine code (CUBIN) of `source` for an architecture, such as 90 for `sm_90`. This needs no
/// GPU. PTX would not do, since a driver rejects the PTX of any NVRTC that is newer than itself.
pub(crate) fn compile(source: &str, architecture: i32) -> Result<Vec<u8>> {
    let source = CString::new(source).expect("our sources have no NUL");
    let target = CString::new(format!("-arch=sm_{architecture}")).expect("it has no NUL");
    let options = [target.as_ptr(), c"-std=c++17".as_ptr(), c"-default-device".as_ptr()];
    let mut program = null_mut();
    // SAFETY: the types are those of nvrtc.h, and each output gets the size that NVRTC asks for.
    unsafe {
        call!(c"nvrtcCreateProgram", &mut program => &mut Program, source.as_ptr() => *const c_char,
            null() => *const c_char, 0 => c_int, null() => Strings, null() => Strings);
        let status = call!(c"nvrtcCompileProgram", program => Program,
            options.len() as c_int => c_int, options.as_ptr() => Strings);
        let [get_size, get] = match status {
            0 => [c"nvrtcGetCUBINSize", c"nvrtcGetCUBIN"],
            _ => [c"nvrtcGetProgramLogSize", c"nvrtcGetProgramLog"],
        };
        let mut size = 0;
        call!(get_size, program => Program, &mut size => &mut usize);
        let mut output = vec![0; size];
        call!(get, program => Program, output.as_mut_ptr() => *mut u8);
        call!(c"nvrtcDestroyProgram", &mut program => &mut Program);
        if status != 0 {
            let log = String::from_utf8_lossy(&output);
            let log = log.trim_end_matches(['\0', '\n']);
            return Err(Error::Cuda(format!("a kernel did not compile: {log}")));
        }
        Ok(output)
    }
}

/// The architectures that it can compile for.
pub(super) fn architectures() -> Result<Vec<i32>> {
    let mut count = 0;
    // SAFETY: the types are those of nvrtc.h, and the list gets the length that NVRTC asks for.
    unsafe {
        call!(c"nvrtcGetNumSupportedArchs", &mut count => &mut c_int);
        let mut all = vec![0; count as usize];
        call!(c"nvrtcGetSupportedArchs", all.as_mut_ptr() => *mut c_int);
        Ok(all)
    }
}

fn find(name: &CStr) -> Result<*mut c_void> {
    let mut address = null_mut();
    // SAFETY: the name ends in NUL, and the message is read straight after the call.
    unsafe { check(credence_nvrtc_function(name.as_ptr(), &mut address)) }.map(|()| address)
}
