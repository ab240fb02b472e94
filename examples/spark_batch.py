"""Evaluate an MLlib model by country. Needs the `spark` extra and Java 17."""

from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession

from streameval.integrations.spark import evaluate

spark = (
    SparkSession.builder.master("local[2]")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.ui.enabled", "false")
    .getOrCreate()
)

# Made-up customers, whose signal says less about the label in France.
customers = spark.range(0, 20_000, numPartitions=2).selectExpr(
    "id", "if(id % 4 = 0, 'FR', 'DE') AS country", "int(rand(1) < 0.3) AS label"
)
customers = customers.selectExpr("*", "randn(2) + label * if(country = 'FR', 0.5, 2) AS signal")
customers = VectorAssembler(inputCols=["signal"], outputCol="features").transform(customers)

model = LogisticRegression(maxIter=5).fit(customers.where("id < 5000"))
predictions = model.transform(customers.where("id >= 5000"))

print(evaluate(predictions, "label", "probability", by="country"))
