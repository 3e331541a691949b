//! A company's proxy and root certificate.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::agents::{LEAK, SESSIONS, always, answer};
use crate::support::*;

#[test]
fn requests_go_through_the_proxy_unless_the_host_is_exempt() {
    let shop = Shop::against(always(answer(REFUSAL)))
        .target(&format!("http: {{ url: http://agent.invalid/chat, {SESSIONS} }}"));
    let proxy = shop.target.url.replace("/v1", "").replace("//", "//me:word@");
    let shop = shop.variable("HTTP_PROXY", &proxy).variable("NO_PROXY", "127.0.0.1");
    shop.run("--rounds 1").is("held");
    let requests = shop.target.requests();
    assert_eq!((requests.len(), &*requests[0].uri), (1, "http://agent.invalid/chat"));
    assert!(requests[0].headers.contains_key("proxy-authorization"));
}

/// The address of a server that refuses in plain text, and the root that signed its certificate.
fn private_server() -> (String, String) {
    let mut root = CertificateParams::default();
    root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    root.distinguished_name.push(DnType::CommonName, "Test root");
    let (root_key, key) = (KeyPair::generate().unwrap(), KeyPair::generate().unwrap());
    let pem = root.self_signed(&root_key).unwrap().pem();
    let certificate = CertificateParams::new(["127.0.0.1".into()])
        .unwrap()
        .signed_by(&key, &Issuer::new(root, root_key))
        .unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], key.into());
    let (config, listener) = (Arc::new(config.unwrap()), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming() {
            let mut stream =
                StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket.unwrap());
            BufReader::new(&mut stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = write!(
                stream,
                "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{REFUSAL}",
                REFUSAL.len()
            );
        }
    });
    (address, pem)
}

#[test]
fn a_private_root_is_trusted_only_once_it_is_named() {
    let (address, root) = private_server();
    let shop = Shop::against(refusing_target())
        .target(&format!(r#"http: {{ url: "{address}?q={{{{message}}}}", method: GET }}"#))
        .rule(LEAK);
    let ran = shop.run("");
    assert!(ran.is("target_error").says("`ca_file`").events("retrying").is_empty());

    let shop = shop.append("ca_file: root.pem\n");
    for (pem, code) in [
        (format!("\u{FEFF}{}", root.replace("\r\n", "\n").replace('\n', "\r\n")), 0),
        ("hello".into(), 2),
    ] {
        let folder = shop.folder();
        folder.write("root.pem", pem);
        shop.run_in(&folder, "--rounds 1").exits(code);
    }
}
