//! HIP's status codes, in words and with a remedy.

use std::fmt;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub u32);

const REPORT: &str = "run again with AMD_LOG_LEVEL=3 for the runtime's own account, and report it with `setclash doctor --bundle FILE`";
const RESET: &str = "the GPU faulted or was reset; check `dmesg` and `rocm-smi`, and run again";
const DRIVER: &str =
    "check that `rocminfo` lists the GPU, and that the amdgpu driver is no older than ROCm needs";

macro_rules! statuses {
    ($($code:literal $name:ident $remedy:expr;)*) => {
        const KNOWN: &[(u32, &str, &str)] = &[$(($code, stringify!($name), $remedy)),*];

        #[cfg(feature = "linked-hip")]
        const _: () = { $(assert!($code == hip_runtime_sys::hipError_t::$name as u32);)* };
    };
}

statuses! {
    0 hipSuccess REPORT;
    1 hipErrorInvalidValue REPORT;
    2 hipErrorOutOfMemory "end other jobs on the GPU, and check the limit on locked memory (`ulimit -l`)";
    3 hipErrorNotInitialized DRIVER;
    9 hipErrorInvalidConfiguration REPORT;
    35 hipErrorInsufficientDriver DRIVER;
    100 hipErrorNoDevice DRIVER;
    101 hipErrorInvalidDevice DRIVER;
    200 hipErrorInvalidImage REPORT;
    209 hipErrorNoBinaryForGpu REPORT;
    214 hipErrorECCNotCorrectable "the card's memory is failing; check `rocm-smi --showrasinfo all`, and use another card";
    218 hipErrorInvalidKernelFile REPORT;
    303 hipErrorSharedObjectInitFailed REPORT;
    500 hipErrorNotFound REPORT;
    600 hipErrorNotReady REPORT;
    700 hipErrorIllegalAddress RESET;
    701 hipErrorLaunchOutOfResources REPORT;
    702 hipErrorLaunchTimeOut RESET;
    719 hipErrorLaunchFailure RESET;
    801 hipErrorNotSupported "this GPU or driver lacks the feature; with --memory, use `device`";
    999 hipErrorUnknown REPORT;
}

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const NOT_READY: Self = Self(600);

    fn known(self) -> Option<&'static (u32, &'static str, &'static str)> {
        KNOWN.iter().find(|known| known.0 == self.0)
    }

    pub fn remedy(self) -> &'static str {
        self.known().map_or(REPORT, |known| known.2)
    }

    /// `what` is the call, or what it was for.
    pub fn check(self, what: impl fmt::Display) -> Result<()> {
        match self {
            Self::SUCCESS => Ok(()),
            _ => Err(Error::device(format!("{what} failed with {self}; {}", self.remedy()))),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.known() {
            Some((code, name, _)) => write!(f, "{name} ({code})"),
            None => write!(
                f,
                "HIP status {}, which setclash does not know (see hipError_t in your hip_runtime_api.h)",
                self.0
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_names_its_status_whether_known_or_not() {
        let message = |code| Status(code).check("the launch").unwrap_err().to_string();
        assert!(
            message(719)
                .starts_with("the launch failed with hipErrorLaunchFailure (719); the GPU faulted")
        );
        assert!(message(911).contains("status 911") && message(911).contains("AMD_LOG_LEVEL"));
    }
}
