from harness.research.bundle.tools import EXTRACT_TOOLS, LOOP_TOOLS


def test_the_names_that_a_model_reads_do_not_follow_the_classes():
    schemas = {tool.name: tool.parameters_json_schema for tool in LOOP_TOOLS + EXTRACT_TOOLS}

    assert {name: schema["title"] for name, schema in schemas.items()} == {
        "search": "Search",
        "extract": "Extract",
        "write_bundle": "WriteBundle",
        "record_claims": "RecordClaims",
    }
    definitions = schemas["record_claims"]["$defs"]
    assert {name: each["title"] for name, each in definitions.items()} == {
        "Claim": "Claim",
        "Quote": "Quote",
    }
