//! The library with which the demo shop checks a beacon's signature, and every file that it imports.

use crate::api::http::web_modules::{Package, WebModule};

pub const CURVES: Package = Package { name: "@noble/curves", version: "2.5.2" };
pub const HASHES: Package = Package { name: "@noble/hashes", version: "2.5.1" };

pub const MODULES: [WebModule; 14] = [
    WebModule {
        package: CURVES,
        file: "abstract/bls.js",
        integrity: "sha384-YwEqg8uaf4KcS1IcZbpRZFO+mU1ghFpmxFquw+yjJHjKFvpzuTzi1xrGaeb1cpSA",
    },
    WebModule {
        package: CURVES,
        file: "abstract/curve.js",
        integrity: "sha384-DHSFtjFuXBTvv4nvVHZ4416/pnCIUOi3V+5OkzzaqmnGMcjqEIIkNFSDjS+1DS+5",
    },
    WebModule {
        package: CURVES,
        file: "abstract/der.js",
        integrity: "sha384-QVTw9GGBOxVtTJSOsw1Q1SzAT5xk4ynseLoNoyresVGpo6JepS/OWDIxjUrcEtl4",
    },
    WebModule {
        package: CURVES,
        file: "abstract/hash-to-curve.js",
        integrity: "sha384-ug0RymUpYuBALE/TqIfb2a684/vqlbWl9bE2BHySMl/jhpOsmX0uLb95qpVqdbWN",
    },
    WebModule {
        package: CURVES,
        file: "abstract/modular.js",
        integrity: "sha384-rNAx2g+foPIndaO9Y8JrorEcSiz3KgyAfJzqWum5+I8L6kQNGCBrO+WLZ/J2VgMV",
    },
    WebModule {
        package: CURVES,
        file: "abstract/tower.js",
        integrity: "sha384-CeS43PsuXIVZFO737PnjhzgCRAXSqRJBdXumMMX5WslRyuiIWZGp3yS2S/dWHhBe",
    },
    WebModule {
        package: CURVES,
        file: "abstract/weierstrass.js",
        integrity: "sha384-OHdc+WW8hZhkU2AxLIPVVeFOAuRVh4Ld68OC4Qf87xvShl4+oVMTMDUXEE9hjrdV",
    },
    WebModule {
        package: CURVES,
        file: "bls12-381.js",
        integrity: "sha384-m2KtspdmHYnXquhCP4IRe0S4Pm2EWM5mbFBq13GLadnNWFOnjzKbp9G66+LADzHc",
    },
    WebModule {
        package: CURVES,
        file: "utils.js",
        integrity: "sha384-S1KuMOB+Y+wRfamZ7gHlkMCIi4Tt3/Md52Q6i0WUN1v7uCJqMOZwqCOH4bGQr9/5",
    },
    WebModule {
        package: HASHES,
        file: "_md.js",
        integrity: "sha384-Lrk+6htrnYY3IkaIrGPglHNOFR3xn0LAx9gIEAOBh82g+4rzNjYTUkRSXzXA4gQX",
    },
    WebModule {
        package: HASHES,
        file: "_u64.js",
        integrity: "sha384-JUaFDfw7l7qgek1N7RwBE5hHOw0+y5YJhgZ2TR1YN9K7+z7eO11xjTPZNfE0sVH0",
    },
    WebModule {
        package: HASHES,
        file: "hmac.js",
        integrity: "sha384-SsQls/gAkKp2tEBsrj8ekHWgCsG7Yiw6UsDD5bZzp6wYTdvcF90pxiy20cYX6esr",
    },
    WebModule {
        package: HASHES,
        file: "sha2.js",
        integrity: "sha384-iA+0AWBdMeqsB/aP16hJUH6TxyFDoZvjAYqNRshw+dIlN/Ugitax5bZSOVMUo3yJ",
    },
    WebModule {
        package: HASHES,
        file: "utils.js",
        integrity: "sha384-XljLwH/5ij7ZyoZAqgfxS0naa35Fi/I5RAwCbLFRFGrsZbx9RvgS0Bzw875N+yWi",
    },
];

#[cfg(test)]
mod tests {
    #[test]
    fn the_cdn_is_asked_for_the_versions_that_the_browser_tests_run() {
        crate::api::http::web_modules::assert_pinned(&super::MODULES);
    }
}
